//! Builds the tree by recursive descent, and names whatever is not plain data.

use std::mem;

use unicode_normalization::UnicodeNormalization;

use super::lexer::{Kind, Lexer, Token};
use super::node::{Excerpt, Field, Fields, Node, Origin, Value};
use super::number;
use super::string::Quoted;
use crate::error::{Error, Result};

const MAX_MIB: usize = 4;
const MAX_DEPTH: usize = 100;
const COMMENT_HINT: &str = "start comments with `//`";

/// Reads a document. `file` is the name that errors give it.
pub fn parse(file: &str, source: &str) -> Result<Node> {
    if source.len() > MAX_MIB << 20 {
        return Err(Error::failed(format_args!("{file}: the file is over {MAX_MIB} MiB"))
            .hint("check that it is the right file, or shorten it"));
    }
    let mut lexer = Lexer::new(file, source)?;
    let mut parser = Parser { next: lexer.next_token()?, lexer, depth: 0 };
    let origin = parser.next.origin.clone();
    parser.package_clause()?;
    parser.declarations(origin, &Kind::End)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    next: Token<'a>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        Ok(mem::replace(&mut self.next, self.lexer.next_token()?))
    }

    fn eat(&mut self, kind: &Kind) -> Result<bool> {
        let found = self.next.kind == *kind;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn package_clause(&mut self) -> Result<()> {
        if !self.eat(&Kind::Word("package"))? {
            return Ok(());
        }
        if self.next.starts_line || !matches!(self.next.kind, Kind::Word(_)) {
            return Err(unexpected(&self.next, "a package name"));
        }
        self.advance()?;
        self.separator(&Kind::End)
    }

    /// The inside of a struct or a file: fields, and bare values, which unify with them.
    fn declarations(&mut self, origin: Origin, close: &Kind) -> Result<Node> {
        let mut fields = Fields::default();
        let mut embedded: Option<Node> = None;
        while !self.closes(&origin, close)? {
            let first = self.advance()?;
            if self.eat(&Kind::Symbol(":"))? {
                self.field(first, &mut fields)?;
            } else {
                let node = self.value(first)?;
                match &mut embedded {
                    Some(earlier) => earlier.unify(node)?,
                    None => embedded = Some(node),
                }
            }
            self.separator(close)?;
        }
        match embedded {
            Some(embedded) if fields.0.is_empty() => Ok(embedded),
            embedded => {
                let mut node = Node { origin, value: Value::Struct(fields) };
                embedded.map_or(Ok(()), |embedded| node.unify(embedded))?;
                Ok(node)
            }
        }
    }

    /// Takes `close` if it is next. `opened` is where its partner was.
    fn closes(&mut self, opened: &Origin, close: &Kind) -> Result<bool> {
        if self.next.kind == Kind::End && *close != Kind::End {
            return Err(opened.error(format_args!("the bracket here has no closing {close}")));
        }
        self.eat(close)
    }

    fn separator(&mut self, close: &Kind) -> Result<()> {
        if self.eat(&Kind::Symbol(","))? || self.next.starts_line || self.is_at(close) {
            return Ok(());
        }
        Err(unexpected(&self.next, "a comma or a new line"))
    }

    /// The end of the file counts, so that [`Self::closes`] can report the open bracket.
    fn is_at(&self, close: &Kind) -> bool {
        self.next.kind == *close || self.next.kind == Kind::End
    }

    /// Reads what follows a label's colon, and adds the field to `fields`.
    fn field(&mut self, label: Token, fields: &mut Fields) -> Result<()> {
        let name = label_name(label.kind, &label.origin)?;
        let first = self.advance()?;
        let node = if self.eat(&Kind::Symbol(":"))? {
            self.nested(first.origin.clone(), |parser, origin| {
                let mut inner = Fields::default();
                parser.field(first, &mut inner)?;
                Ok(Node { origin, value: Value::Struct(inner) })
            })?
        } else {
            self.value(first)?
        };
        fields.add(name, Field { origin: label.origin, node })
    }

    fn value(&mut self, first: Token<'a>) -> Result<Node> {
        let value = match first.kind {
            Kind::Symbol("{") => {
                let close = Kind::Symbol("}");
                return self.nested(first.origin, |parser, at| parser.declarations(at, &close));
            }
            Kind::Symbol("[") => return self.nested(first.origin, Self::list),
            Kind::Symbol("+" | "-") | Kind::Number(_) => return self.number(first),
            Kind::Quoted(Quoted::String(text)) => Value::String(text),
            Kind::Quoted(Quoted::Bytes(bytes)) => Value::bytes(&bytes),
            Kind::Word("null") => Value::Null,
            Kind::Word("true") => Value::Bool(true),
            Kind::Word("false") => Value::Bool(false),
            Kind::Word(word) => return Err(self.bare_word(word, &first.origin)),
            Kind::Symbol(_) | Kind::End => return Err(unexpected(&first, "a value")),
        };
        Ok(Node { origin: first.origin, value })
    }

    fn list(&mut self, origin: Origin) -> Result<Node> {
        let close = Kind::Symbol("]");
        let mut items = Vec::new();
        while !self.closes(&origin, &close)? {
            let first = self.advance()?;
            items.push(self.value(first)?);
            if !self.eat(&Kind::Symbol(","))? && !self.is_at(&close) {
                return Err(unexpected(&self.next, "a comma or `]`"));
            }
        }
        Ok(Node { origin, value: Value::List(items) })
    }

    fn number(&mut self, mut token: Token<'a>) -> Result<Node> {
        let mut negative = false;
        while let Kind::Symbol(sign @ ("+" | "-")) = token.kind {
            negative ^= sign == "-";
            token = self.advance()?;
        }
        let Kind::Number(text) = token.kind else {
            return Err(unexpected(&token, "a number after the sign"));
        };
        let value = Value::Number(number::read(text, negative, &token.origin)?);
        Ok(Node { origin: token.origin, value })
    }

    fn nested(
        &mut self,
        origin: Origin,
        read: impl FnOnce(&mut Self, Origin) -> Result<Node>,
    ) -> Result<Node> {
        if self.depth == MAX_DEPTH {
            return Err(origin.error(format_args!("values nest more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let node = read(self, origin);
        self.depth -= 1;
        node
    }

    /// The error for a word that stands where a value should.
    fn bare_word(&self, word: &str, origin: &Origin) -> Error {
        let shown = Excerpt(word);
        match (word, &self.next.kind) {
            ("#", _) => origin.error("`#` does not start a comment").hint(COMMENT_HINT),
            ("import", _) => origin.unsupported("an import"),
            ("package", _) => origin.error("the package clause must come first"),
            ("for" | "if", _) => origin.unsupported(format_args!("the `{word}` comprehension")),
            ("let", _) => origin.unsupported("a `let` declaration"),
            ("_" | "bool" | "bytes" | "float" | "int" | "number" | "string" | "uint", _) => {
                origin.unsupported(format_args!("the type constraint `{word}`"))
            }
            (_, Kind::Symbol("?" | "!" | "=")) => unexpected(&self.next, "a colon"),
            (_, Kind::Symbol("(")) => origin.unsupported(format_args!("the call to `{shown}`")),
            _ => origin.unsupported(format_args!("the reference to `{shown}`")).hint(
                "put text, and labels with punctuation, in double quotes; \
                 or flatten the file with `cue export --out cue`",
            ),
        }
    }
}

fn label_name(kind: Kind, origin: &Origin) -> Result<String> {
    let name = match kind {
        Kind::Word(word) if word.contains('#') => {
            return Err(origin.unsupported(format_args!("the definition {kind}")));
        }
        Kind::Word(word) if word.starts_with('_') => {
            return Err(origin.unsupported(format_args!("the hidden field {kind}")));
        }
        Kind::Word(word) => word.to_owned(),
        Kind::Quoted(Quoted::String(text)) => text,
        Kind::Quoted(Quoted::Bytes(bytes)) => String::from_utf8(bytes)
            .map_err(|cause| origin.error(format_args!("this label is not text: {cause}")))?,
        _ => {
            return Err(origin
                .error(format_args!("expected a label, found {kind}"))
                .hint("put the label in double quotes"));
        }
    };
    // CUE takes labels that differ only in how their accents are composed to be the same.
    Ok(if name.is_ascii() { name } else { name.nfc().collect() })
}

/// Names the construct that `token` belongs to, or failing that says what was `expected`.
fn unexpected(token: &Token, expected: &str) -> Error {
    let Token { kind, origin, starts_line } = token;
    let mismatch = || origin.error(format_args!("expected {expected}, found {kind}"));
    let Kind::Symbol(symbol) = *kind else { return mismatch() };
    let construct = match symbol {
        "/*" => return mismatch().hint(COMMENT_HINT),
        "=" => return origin.unsupported("an alias (`=`)").hint("write a field as `label: value`"),
        "[" | "+" | "-" if *starts_line => return mismatch(),
        "|" => "a disjunction",
        "&" => "a conjunction",
        "*" => "a default or a product",
        "+" | "-" | "/" | "==" | "&&" | "||" => "an operator",
        "<" | "<=" | ">" | ">=" | "!=" | "=~" | "!~" => "a constraint",
        "?" => "an optional field",
        "!" => "a required field or a negation",
        "..." => "an open list or struct",
        "." => "a selector",
        "[" => "an index",
        "(" => "an expression in parentheses",
        "@" => "an attribute",
        _ => return mismatch(),
    };
    origin.unsupported(format_args!("{construct} ({kind})"))
}
