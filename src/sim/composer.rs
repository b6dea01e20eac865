//! The draft. The caret is always at its end.

/// A paste of more characters than this is shown as a placeholder.
const INLINE_PASTE: usize = 800;

enum Unit {
    Char(char),
    Paste { placeholder: String, text: String },
}

#[derive(Default)]
pub struct Composer {
    units: Vec<Unit>,
    pastes: usize,
}

impl Composer {
    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    pub fn push(&mut self, character: char) {
        self.units.push(Unit::Char(character));
    }

    pub fn paste(&mut self, text: String) {
        if text.chars().nth(INLINE_PASTE).is_none() {
            return self.units.extend(text.chars().map(Unit::Char));
        }
        self.pastes += 1;
        let lines = text.matches('\n').count();
        let placeholder = format!("[Pasted text #{} +{lines} lines]", self.pastes);
        self.units.push(Unit::Paste { placeholder, text });
    }

    /// Takes back text that was submitted, on a line of its own.
    pub fn restore(&mut self, text: String) {
        if !self.is_empty() {
            self.push('\n');
        }
        self.paste(text);
    }

    pub fn backspace(&mut self) {
        self.units.pop();
    }

    /// Deletes to the start of the line or, from there, the line break before it.
    pub fn delete_line(&mut self) {
        let in_line = |unit: &mut Unit| !matches!(unit, Unit::Char('\n'));
        if self.units.pop().as_mut().is_some_and(in_line) {
            while self.units.pop_if(in_line).is_some() {}
        }
    }

    pub fn shown(&self) -> String {
        self.join(|placeholder, _| placeholder)
    }

    pub fn take(&mut self) -> String {
        let text = self.join(|_, text| text);
        self.units.clear();
        text
    }

    fn join<'a>(&'a self, pick: impl Fn(&'a str, &'a str) -> &'a str) -> String {
        let mut joined = String::new();
        for unit in &self.units {
            match unit {
                Unit::Char(character) => joined.push(*character),
                Unit::Paste { placeholder, text } => joined.push_str(pick(placeholder, text)),
            }
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_paste_is_one_unit_and_is_submitted_unchanged() {
        let long = "é\t\r\n".repeat(201);
        let mut composer = Composer::default();
        composer.paste(long.clone());
        composer.restore(long.clone());
        for left in ["[Pasted text #1 +201 lines]\n", "[Pasted text #1 +201 lines]"] {
            composer.delete_line();
            assert_eq!(composer.shown(), left);
        }
        assert_eq!(composer.take(), long);
    }
}
