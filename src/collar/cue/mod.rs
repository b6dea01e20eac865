//! A reader for the data subset of [CUE](https://cuelang.org), which includes JSON.
//!
//! It takes a package clause, comments, fields (`a: b: c`), lists, every string and number literal,
//! and repeated fields, which unify. Whatever needs evaluating is refused by name.
//!
//! A document means what `cue export` says that it means. This reader is stricter in its limits
//! (4 MiB, 100 levels, 64-bit numbers), and looser where the meaning is in no doubt: stray spaces
//! after an opening `"""` or on a blank line below it, a comment before a comma or colon, `0K`,
//! `0_0.5`, and a first field called `import`.

mod decode;
mod lexer;
mod node;
mod number;
mod parser;
mod string;
#[cfg(test)]
mod tests;

pub use node::Node;
pub use parser::parse;
