//! Showing an agent's name and state on its border and its window's tab, within the user's styling.

use super::{Tmux, syntax};
use crate::error::Result;
use crate::model::agent::{Agent, Pane};

const TABS: [&str; 2] = ["window-status-format", "window-status-current-format"];
const BORDER: &str = "pane-border-format";
const LABEL_OR_NAME: &str = "#{?@gang_label,#{@gang_label},#{window_name}}";
const LABEL_IF_ANY: &str = "#{?@gang_label, #{@gang_label} ,}";

impl Tmux {
    /// The formats refer to these options, so a name is never itself part of a format.
    pub fn paint(&self, pane: &Pane, agent: &Agent) -> Result<()> {
        let label = agent.label();
        let set = |option, value| vec!["set-option", "-p", "-t", pane.id.as_str(), option, value];
        let options = [set("@gang_name", agent.name.as_str()), set("@gang_label", &label)];
        self.run(&[syntax::only_for(pane, &options)])?.ok().map(drop)
    }

    /// Gives the pane's window its own copies of the formats in effect, with the label added.
    pub fn dress(&self, pane: &Pane) -> Result<()> {
        const DIVIDER: &str = "\n@gang@\n";
        let id = pane.id.as_str();
        let names = [TABS[0], TABS[1], BORDER, "pane-border-status"];
        let query = names.map(|name| format!("#{{{name}}}")).join(DIVIDER);
        let reply = self.run(&[vec!["display-message", "-p", "-t", id, &query]])?.ok()?;
        let values = reply.strip_suffix('\n').unwrap_or(&reply).split(DIVIDER);

        let adapted: Vec<_> = (names.into_iter().zip(values))
            .filter_map(|(name, value)| Some((name, adapt(name, value)?)))
            .collect();
        let set = |(name, value): &(&str, String)| {
            syntax::words(["set-option", "-w", "-t", id, "--", name, value])
        };
        let chain: Vec<Vec<_>> = adapted.iter().map(set).collect();
        if chain.is_empty() { Ok(()) } else { self.run(&chain)?.ok().map(drop) }
    }
}

fn adapt(option: &str, value: &str) -> Option<String> {
    if value.contains("@gang_label") {
        None
    } else if option == BORDER {
        Some(format!("{LABEL_IF_ANY}{value}"))
    } else if TABS.contains(&option) {
        // `##` is a literal `#`, so `##W` is not the window's name.
        let swap = |part: &str| part.replace("#{window_name}", "#W").replace("#W", LABEL_OR_NAME);
        let tab = value.split("##").map(swap).collect::<Vec<_>>().join("##");
        Some(if tab == value { tab + LABEL_IF_ANY } else { tab })
    } else {
        (value == "off").then(|| "top".to_owned())
    }
}
