//! The line of `authorized_keys` that lets one public key run one command.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::text::single_quoted;

pub struct PublicKey {
    kind: String,
    blob: String,
}

impl PublicKey {
    /// Reads a `.pub` file. No error quotes it: it could be the private key.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains("PRIVATE KEY") {
            return Err("it is a private key");
        }
        let lines = text.split(['\n', '\r']).map(str::trim);
        let lines: Vec<_> = lines.filter(|l| !l.is_empty() && !l.starts_with('#')).collect();
        let [line] = lines[..] else { return Err("it must hold exactly one key, on one line") };
        let mut words = line.split_whitespace().map(str::to_owned);
        let key = words.next().zip(words.next()).map(|(kind, blob)| Self { kind, blob });
        let key =
            key.filter(Self::is_whole).ok_or("it is not `TYPE KEY [COMMENT]` with no options")?;
        match key.kind.contains("-cert-") {
            true => Err("it is a certificate"),
            false => Ok(key),
        }
    }

    /// A key is its own type and then more fields, each after its length.
    fn is_whole(&self) -> bool {
        let bytes = BASE64_STANDARD.decode(&self.blob).unwrap_or_default();
        let (mut rest, mut fields) = (&bytes[..], Vec::new());
        while let Some((length, tail)) = rest.split_first_chunk()
            && let Some((field, tail)) = tail.split_at_checked(u32::from_be_bytes(*length) as usize)
        {
            fields.push(field);
            rest = tail;
        }
        let plain = self.kind.chars().all(|c| c.is_ascii_alphanumeric() || "-@.".contains(c));
        // A certificate also holds bare numbers.
        let ends = rest.is_empty() || self.kind.contains("-cert-");
        plain && ends && fields.len() > 1 && fields[0] == self.kind.as_bytes()
    }

    /// sshd undoes the escaped quotes, and hands the command to the account's shell.
    pub fn restricted_to(&self, command: &[String], comment: &str) -> Result<String, &'static str> {
        if command.iter().any(|word| word.contains(char::is_control)) {
            return Err("a path or setting holds a control character");
        }
        let command: Vec<_> = command.iter().map(|word| shell_word(word)).collect();
        let (command, Self { kind, blob }) = (command.join(" ").replace('"', "\\\""), self);
        Ok(format!("command=\"{command}\",restrict {kind} {blob} {comment}"))
    }
}

fn shell_word(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "/._+-=".contains(c)) {
        true => word.to_owned(),
        false => single_quoted(word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

    #[test]
    fn a_key_as_people_save_it_is_read_and_loses_its_comment() {
        let key = PublicKey::parse(&format!("\r\n# mine\r\n  {KEY}  me@home \r\n\r\n")).unwrap();
        let line = key.restricted_to(&["/a \"b\"/it's".into(), "run".into()], "note").unwrap();
        assert_eq!(line, format!(r#"command="'/a \"b\"/it'\''s' run",restrict {KEY} note"#));
        assert!(key.restricted_to(&["a\nb".into()], "note").is_err());
    }

    #[test]
    fn anything_but_one_bare_public_key_is_refused() {
        let refused = [
            String::new(),
            format!("{KEY}\n{KEY}"),
            format!("no-pty {KEY}"),
            KEY.replace("ssh-ed25519", "ssh-rsa"),
            KEY[..KEY.len() - 4].to_owned(),
            "-----BEGIN OPENSSH PRIVATE KEY-----".to_owned(),
        ];
        for text in refused {
            assert!(PublicKey::parse(&text).is_err(), "{text}");
        }
    }
}
