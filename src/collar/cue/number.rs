//! Number literals: `1_000`, `0xff`, `0o17`, `0b11`, `.5`, `1e-3`, `1.5K`, `4Mi`.

use serde_json::Number;

use super::node::{Excerpt, Origin};
use crate::error::Result;

enum Fault {
    Malformed,
    LeadingZero,
    Fractional,
    TooLarge,
}

pub(super) fn read(text: &str, negative: bool, origin: &Origin) -> Result<Number> {
    number(text, negative).map_err(|fault| {
        let (cause, hint) = match fault {
            Fault::Malformed => ("is not a number", "if it is text, put it in double quotes"),
            Fault::LeadingZero => ("starts with a zero", "drop the zero, or write `0o` for octal"),
            Fault::Fractional => ("is not a whole number", "write it without the multiplier"),
            Fault::TooLarge => ("does not fit in 64 bits", "use a smaller number, or a string"),
        };
        let sign = if negative { "-" } else { "" };
        origin.error(format_args!("`{sign}{}` {cause}", Excerpt(text))).hint(hint)
    })
}

fn number(text: &str, negative: bool) -> Result<Number, Fault> {
    let signed = |size: i128| Number::from_i128(if negative { -size } else { size });
    let radix = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o") => 8,
        Some("0b") => 2,
        _ => 10,
    };
    if radix != 10 {
        return signed(integer(&digits(&text[2..], radix)?, radix)?).ok_or(Fault::TooLarge);
    }

    let (mantissa, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (whole, fraction) = (digits(whole, 10)?, digits(fraction, 10)?);
    let has_point = mantissa.contains('.');
    let number = if let Some(exponent) = suffix.strip_prefix(['e', 'E']) {
        digits(exponent.trim_start_matches(['+', '-']), 10)?;
        float(text, negative)?
    } else if has_point && suffix.is_empty() {
        float(text, negative)?
    } else if !has_point && whole.len() > 1 && whole.starts_with('0') {
        return Err(Fault::LeadingZero);
    } else {
        signed(scale(&whole, fraction.trim_end_matches('0'), multiplier(suffix)?)?)
    };
    number.ok_or(Fault::TooLarge)
}

/// A run of digits without its underscores, each of which must have a digit after it.
fn digits(run: &str, radix: u32) -> Result<String, Fault> {
    let valid = run.chars().all(|c| c == '_' || c.is_digit(radix))
        && !run.ends_with('_')
        && !run.contains("__");
    valid.then(|| run.replace('_', "")).ok_or(Fault::Malformed)
}

fn integer(digits: &str, radix: u32) -> Result<i128, Fault> {
    if digits.is_empty() {
        return Err(Fault::Malformed);
    }
    i128::from_str_radix(digits, radix).map_err(|_| Fault::TooLarge)
}

/// `None` if the number is too large to be finite.
fn float(text: &str, negative: bool) -> Result<Option<Number>, Fault> {
    let size: f64 = text.replace('_', "").parse().map_err(|_| Fault::Malformed)?;
    // Unlike negation, subtraction gives no negative zero, which CUE does not export.
    Ok(Number::from_f64(if negative { 0.0 - size } else { size }))
}

fn multiplier(suffix: &str) -> Result<i128, Fault> {
    if suffix.is_empty() {
        return Ok(1);
    }
    let (letter, base) = suffix.strip_suffix('i').map_or((suffix, 1000), |letter| (letter, 1024));
    let mut powers = ["K", "M", "G", "T", "P"].into_iter().zip(1..);
    let (_, power) = powers.find(|(name, _)| *name == letter).ok_or(Fault::Malformed)?;
    Ok(i128::pow(base, power))
}

/// `whole.fraction` times `multiplier`, exactly.
fn scale(whole: &str, fraction: &str, multiplier: i128) -> Result<i128, Fault> {
    let size = integer(&["0", whole, fraction].concat(), 10)?;
    let size = size.checked_mul(multiplier).ok_or(Fault::TooLarge)?;
    fraction.bytes().try_fold(size, |size, _| match size % 10 {
        0 => Ok(size / 10),
        _ => Err(Fault::Fractional),
    })
}
