//! The methods of the MCP events extension, which rmcp leaves to its user.

use std::num::NonZeroU64;
use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use rmcp::ErrorData;
use rmcp::model::{CustomRequest, ErrorCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::tools::{Answer, Tools};
use super::webhooks::EVENT;
use crate::model::webhook::{SigningKey, callback};

const CALLBACK_FAILED: ErrorCode = ErrorCode(-32015);
/// Far enough off, and still a year of four digits.
const LONGEST_LIFE: TimeDelta = TimeDelta::days(36_500);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<Delivery> {
    name: String,
    delivery: Delivery,
    /// Null for no expiry.
    #[serde(default = "one_day")]
    ttl_ms: Option<NonZeroU64>,
}

fn one_day() -> Option<NonZeroU64> {
    NonZeroU64::new(24 * 60 * 60 * 1000)
}

#[derive(Deserialize)]
#[serde(tag = "mode", rename_all = "snake_case")]
enum Delivery {
    Webhook { url: String, secret: SigningKey },
}

#[derive(Deserialize)]
struct Target {
    url: String,
}

impl Tools {
    pub(super) async fn event_request(&self, request: CustomRequest) -> Answer<Value> {
        let mut result = match request.method.as_str() {
            "events/list" => json!({"events": [{
                "name": EVENT,
                "description": "Mail has arrived in your mailbox. Call fetch_mail to read it.",
                "delivery": ["webhook"],
                "inputSchema": {"type": "object", "properties": {}},
                "payloadSchema":
                    {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
            }]}),
            "events/subscribe" => self.subscribe_webhook(params(request.params)?).await?,
            "events/unsubscribe" => {
                let Target { url } = params(request.params)?.delivery;
                self.visit(move |visit, _| visit.unsubscribe(&url)).await?.map_err(failed)?;
                json!({})
            }
            _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        };
        result["resultType"] = "complete".into();
        Ok(result)
    }

    async fn subscribe_webhook(&self, params: Params<Delivery>) -> Answer<Value> {
        let unreachable = |cause: &str| ErrorData::new(CALLBACK_FAILED, cause.to_owned(), None);
        let Delivery::Webhook { url, secret } = params.delivery;
        callback(&url).map_err(unreachable)?;
        let life = |ms: u64| TimeDelta::milliseconds(ms.try_into().unwrap_or(i64::MAX));
        let expires = params.ttl_ms.map(|ms| Utc::now() + life(ms.get()).min(LONGEST_LIFE));
        let drafted = self.visit(move |visit, _| Ok(visit.subscription(url, secret, expires)));
        let subscription = drafted.await?.map_err(failed)?;

        // The mailbox's lock is not held while the callback takes its time.
        let (server, candidate) = (Arc::clone(&self.server), subscription.clone());
        let verified = tokio::task::spawn_blocking(move || server.webhooks.verify(&candidate));
        if !verified.await.is_ok_and(|echoed| echoed) {
            return Err(unreachable("the callback is not public, or did not echo the challenge"));
        }
        let result = json!({"id": subscription.id, "refreshBefore": expires, "cursor": null, "truncated": false});
        self.visit(|visit, _| visit.subscribe(subscription)).await?.map_err(failed)?;
        Ok(result)
    }
}

/// The parser's own complaint is not passed on, since it could quote the secret.
fn params<Delivery: DeserializeOwned>(params: Option<Value>) -> Answer<Params<Delivery>> {
    const FORM: &str = "give `name` message.created, and `delivery` with `mode` webhook, a `url` \
        and, to subscribe, a `secret` of whsec_ and 24 to 64 bytes in base64; `ttlMs` is above 0";
    let params = params.and_then(|params| serde_json::from_value::<Params<Delivery>>(params).ok());
    params
        .filter(|params| params.name == EVENT)
        .ok_or_else(|| ErrorData::invalid_params(FORM, None))
}

fn failed(cause: String) -> ErrorData {
    ErrorData::internal_error(cause, None)
}
