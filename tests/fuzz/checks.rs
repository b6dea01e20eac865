//! What must hold of gang's own parsers, whatever text they are given.

use std::rc::Rc;

use gang::collar::{Collar, Collars, cue};
use gang::harness::screen;
use gang::model::body::Body;
use gang::model::id::{HitchId, MessageId};
use gang::model::mail::{Envelope, Header, Office};
use gang::model::observation::{Composer, Cursor};
use gang::model::text::is_unprintable;
use gang::model::time::{Span, Time, When, rfc3339, spell};
use gang::model::witness::{Trace, ink, seals};
use gang::tmux::Capture;
use unicode_normalization::UnicodeNormalization;

thread_local! {
    static COLLARS: Vec<Rc<Collar>> = {
        let collars = Collars::new(None, |_| Ok(None));
        collars.names().unwrap().iter().map(|name| collars.get(name).unwrap()).collect()
    };
}

/// An error names the file, and a document means the same once it has been exported as JSON.
pub fn cue(text: &str) {
    let node = match cue::parse("fuzz.cue", text) {
        Ok(node) => node,
        Err(error) => return assert!(error.message.starts_with("fuzz.cue"), "{error}"),
    };
    let json = node.to_json();
    // CUE allows a byte-order mark only as an escape.
    let exported = json.to_string().replace('\u{feff}', "\\ufeff");
    assert_eq!(cue::parse("fuzz.json", &exported).unwrap().to_json(), json);
    if let Some(Err(error)) = node.get("collar").map(cue::Node::decode::<Collar>) {
        assert!(error.message.starts_with("fuzz.cue"), "{error}");
    }
}

/// No body can steer a terminal, pose as another message, or keep its own from being recognised.
pub fn envelope(text: &str) {
    assert!(seals(text).len() <= text.matches(']').count());
    for body in Body::new(text).into_iter().chain([Body::lossy(text)]) {
        assert!(!body.as_str().contains(|c| is_unprintable(c) && !matches!(c, '\n' | '\t')));
        let (id, to) = (MessageId::random("msg"), "w".parse().unwrap());
        let header =
            Header::addressed(id, Office::Hitch.into(), to, HitchId::random(), Time::UNIX_EPOCH);
        let typed = Envelope { header, content: body.into() }.render();
        let seen = ink(&typed).to_ascii_lowercase();
        assert_eq!(["[gang:", "[/gang:"].map(|tag| seen.matches(tag).count()), [1, 1], "{typed}");

        let sealed = seals(&typed);
        assert_eq!(sealed.len(), 1, "{typed}");
        assert_eq!(seals(&typed.nfc().collect::<String>()), sealed, "{typed}");
        assert_eq!(seals(&format!("{text}\n{typed}")).last(), sealed.last(), "{typed}");
        assert!(Trace::of(&typed).is(&typed));
    }
}

/// No length is negative, and no moment that is accepted overflows when it is used or stored.
pub fn duration(text: &str) {
    if let Ok(Span(length)) = text.parse() {
        assert!(length.to_std().is_ok() && !spell(length).is_empty());
    }
    if let Ok(when) = text.parse::<When>() {
        let time = when.resolve(Time::UNIX_EPOCH, &chrono::Utc);
        assert_eq!(serde_json::from_value::<Time>(serde_json::json!(time)).unwrap(), time);
        assert!(rfc3339(time).ends_with('Z'));
    }
}

/// Every collar reads every screen. The first line places the cursor and is the pane's title.
pub fn screen(text: &str) {
    let (title, rows) = text.split_once('\n').unwrap_or_default();
    let &[width, x, y, ..] = title.as_bytes() else { return };
    let mut capture = Capture {
        screen: rows.to_owned(),
        width: usize::from(width) + 1,
        title: Some(title.to_owned()),
        ..Capture::default()
    };
    capture.input.cursor = Cursor { x: usize::from(x / 2), y: y.into(), visible: x % 2 == 1 };
    COLLARS.with(|collars| {
        for collar in collars {
            let view = screen::read(collar, &capture, Time::UNIX_EPOCH).unwrap();
            if let Composer::Draft(draft) = view.composer {
                assert!(!draft.contains('\x1b'), "{draft:?}");
            }
        }
    });
}
