//! Dollars as providers write them, added with no rounding.

use std::fmt::{self, Display};
use std::iter::Sum;

use serde::{Deserialize, Serialize};

const DIGITS: usize = 18;
const ONE: u64 = 10u64.pow(DIGITS as u32);

/// Two parts, so that no number of amounts can overflow a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Amount {
    whole: u128,
    fraction: u64,
}

impl TryFrom<String> for Amount {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, "0"));
        let number = |part: &str| {
            let plain = part.len() <= DIGITS && part.bytes().all(|byte| byte.is_ascii_digit());
            let number = part.parse::<u64>().ok().filter(|_| plain);
            number.ok_or("an amount is an unsigned decimal, with up to 18 digits each side")
        };
        let fraction = number(fraction)? * 10u64.pow((DIGITS - fraction.len()) as u32);
        Ok(Self { whole: number(whole)?.into(), fraction })
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), |sum, next| {
            let fraction = sum.fraction + next.fraction;
            let whole = sum.whole + next.whole + u128::from(fraction / ONE);
            Self { whole, fraction: fraction % ONE }
        })
    }
}

impl Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:0DIGITS$}", self.whole, self.fraction);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(texts: &[&str]) -> Result<String, &'static str> {
        let amounts = texts.iter().map(|text| Amount::try_from(text.to_string()));
        amounts.sum::<Result<Amount, _>>().map(String::from)
    }

    #[test]
    fn sums_are_exact() {
        let most = "999999999999999999.999999999999999999";
        assert_eq!(sum(&["0.1", "0.20"]).unwrap(), "0.3");
        assert_eq!(sum(&["0"]).unwrap(), "0");
        assert_eq!(sum(&["9.5", "0.5"]).unwrap(), "10");
        assert_eq!(sum(&[most, "0.000000000000000001"]).unwrap(), "1000000000000000000");
        assert_eq!(sum(&[most; 1000]).unwrap(), "999999999999999999999.999999999999999");
    }

    #[test]
    fn only_plain_decimals_are_amounts() {
        let long = ["0.0000000000000000001", "1000000000000000000"];
        for bad in ["", ".", "1.", ".5", "-1", "+1", "1e3", " 1", "1.2.3"].iter().chain(&long) {
            assert!(sum(&[bad]).is_err(), "{bad:?}");
        }
    }
}
