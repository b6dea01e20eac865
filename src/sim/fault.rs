//! The ways in which the harness can be told to misbehave.

use std::collections::HashMap;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Fault {
    Trust,
    LateTrust,
    LoseEnter,
    NoHooks,
    SlowHook,
    SlowCompact,
    FailCompact,
    Garble,
    Blank,
    NoStatusFile,
}

/// `NAME[=N]`, where `N` is 1 unless given and 0 means off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting(Fault, u64);

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, amount) = text.split_once('=').unwrap_or((text, "1"));
        let fault = Fault::from_str(name, false).map_err(|_| {
            let known = Fault::value_variants().iter().filter_map(Fault::to_possible_value);
            let names: Vec<_> = known.map(|value| value.get_name().to_owned()).collect();
            format!("the faults are {}", names.join(", "))
        })?;
        Ok(Self(fault, amount.parse().map_err(|_| format!("{name} takes a whole number"))?))
    }
}

#[derive(Default)]
pub struct Faults(HashMap<Fault, u64>);

impl Faults {
    pub fn set(&mut self, Setting(fault, amount): Setting) {
        self.0.insert(fault, amount);
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.amount(fault) > 0
    }

    pub fn delay(&self, fault: Fault) -> Duration {
        Duration::from_millis(self.amount(fault))
    }

    /// Uses up one occurrence of a counted fault, if any is left.
    pub fn spend(&mut self, fault: Fault) -> bool {
        self.0.get_mut(&fault).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    }

    fn amount(&self, fault: Fault) -> u64 {
        self.0.get(&fault).copied().unwrap_or(0)
    }
}

impl FromIterator<Setting> for Faults {
    fn from_iter<I: IntoIterator<Item = Setting>>(settings: I) -> Self {
        Self(settings.into_iter().map(|Setting(fault, amount)| (fault, amount)).collect())
    }
}
