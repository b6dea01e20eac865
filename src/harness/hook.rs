//! Reading a native hook's payload.

use std::path::Path;

use serde_json::Value;

use crate::collar::{Collar, HookSwitch, Pointer};
use crate::error::{Context, Error, Result};
use crate::model::observation::{Failure, Happening, Shortage, Signal};
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::model::witness::seals;
use crate::store::read_text;

/// The longest ID, path or failure text that is kept.
const MAX_FIELD: usize = 4096;

/// `None` for an event that the collar gives no meaning.
pub fn decode(collar: &Collar, payload: &[u8], at: Time) -> Result<Option<Signal>> {
    let payload: Value = serde_json::from_slice(payload).context("read the hook's payload")?;
    let fields = &collar.hooks.fields;
    let value = |pointer: Option<&Pointer>| payload.pointer(pointer?);
    let text = |pointer| value(pointer)?.as_str().filter(|text| !text.is_empty());
    let short = |pointer: &Option<Pointer>| match payload.pointer(pointer.as_ref()?)?.as_str()? {
        "" => None,
        text if text.len() > MAX_FIELD => {
            Some(Err(Error::failed("a hook field is over 4096 bytes")))
        }
        text => Some(Ok(text.to_owned())),
    };

    let event = text(Some(&fields.event))
        .ok_or_else(|| Error::failed(format!("the hook's payload has no {}", &*fields.event)))?;
    let Some(&happening) = collar.hooks.events.get(event) else { return Ok(None) };
    let prompt = text(Some(&fields.prompt)).filter(|_| happening == Happening::TurnStarted);
    let failure = (happening == Happening::TurnFailed).then(|| {
        let message = text(fields.failure_message.as_ref()).unwrap_or("no reason was given");
        failure(collar, text(fields.failure_class.as_ref()), message)
    });
    Ok(Some(Signal {
        native_event: event.to_owned(),
        session: short(&fields.session).transpose()?,
        transcript: short(&fields.transcript).transpose()?.map(Into::into),
        cwd: short(&fields.cwd).transpose()?.map(Into::into),
        subagent: text(fields.subagent.as_ref()).is_some(),
        turn: short(&fields.turn).transpose()?,
        source: short(&fields.source).transpose()?,
        seals: prompt.map_or_default(seals),
        failure,
        background_tasks: value(fields.background_tasks.as_ref())
            .and_then(Value::as_array)
            .map(Vec::len),
        ..Signal::new(at, happening)
    }))
}

pub(super) fn failure(collar: &Collar, class: Option<&str>, message: &str) -> Failure {
    let boundary = collar.primitives.boundary();
    let refusals = boundary.map_or(&[][..], |boundary| &boundary.refusals);
    let shows = |sign: &String| Some(sign.as_str()) == class || message.contains(sign);
    let shortage = boundary.and_then(|boundary| {
        let signs = [
            (Shortage::Capacity, &boundary.capacity),
            (Shortage::Cap, &boundary.caps),
            (Shortage::Login, &boundary.logouts),
        ];
        signs.into_iter().find(|(_, signs)| signs.iter().any(shows)).map(|(shortage, _)| shortage)
    });
    Failure {
        shortage,
        refusal: refusals.iter().any(|refusal| Some(refusal.as_str()) == class),
        class: class.map(|class| excerpt(class, 100)),
        message: excerpt(message, MAX_FIELD / 4),
    }
}

pub fn are_switched_off(switch: &HookSwitch, home: &Path) -> Result<bool> {
    let path = home.join(&switch.path);
    let Some(text) = read_text(&path)? else { return Ok(false) };
    let settings: Value =
        serde_json::from_str(&text).context(format_args!("read {}", path.display()))?;
    Ok(settings.pointer(&switch.field) == Some(&Value::Bool(true)))
}
