//! A few words at the right of a session's status line, in front of whatever the user has there.

use super::{Tmux, syntax};
use crate::error::{Error, Result};
use crate::model::id::TeamName;

const OPTION: &str = "@gang_context";
const WIDGET: &str = "#{@gang_context} ";
/// How much longer the right of the status line may be, so that nothing is pushed off it.
const ROOM: usize = 40;

impl Tmux {
    /// With no text, the session's status line goes back to what it was.
    pub fn show_widget(&self, team: &TeamName, text: Option<&str>) -> Result<()> {
        let session = syntax::session(team);
        let ask = |args: &[&str]| {
            let reply = self.run(&[args.to_vec()])?.ok()?;
            Ok::<_, Error>(reply.strip_suffix('\n').unwrap_or(&reply).to_owned())
        };
        let current = |option| ask(&["show-options", "-A", "-v", "-t", &session, option]);
        let set = |option: &str, value: &str| {
            ask(&["set-option", "-t", &session, "--", option, value]).map(drop)
        };
        let unset = |option: &str| ask(&["set-option", "-u", "-t", &session, option]).map(drop);
        let restore = |option: &str, value: &str| match ask(&["show-options", "-gv", option])? {
            global if global == value => unset(option),
            _ => set(option, value),
        };
        let length = || Ok::<usize, Error>(current("status-right-length")?.parse().unwrap_or(ROOM));

        let right = current("status-right")?;
        match (text, right.contains(WIDGET)) {
            (Some(_), false) => {
                set("status-right-length", &(length()? + ROOM).min(i16::MAX as usize).to_string())?;
                set("status-right", &format!("{WIDGET}{right}"))?;
            }
            (None, true) => {
                restore("status-right", &right.replacen(WIDGET, "", 1))?;
                restore("status-right-length", &length()?.saturating_sub(ROOM).to_string())?;
            }
            _ => {}
        }
        text.map_or_else(|| unset(OPTION), |text| set(OPTION, text))
    }
}
