//! The OAuth code flow with PKCE, for the one client that the operator named. The rules of the
//! tokens themselves are in `model::grant`.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use serde_json::json;
use subtle::ConstantTimeEq;

use super::{Client, Issuer, RedirectUri, Warn, broken};
use crate::mcp::call::in_team;
use crate::model::grant::{ACCESS_LIFE, Audience, Tokens};
use crate::model::secret::Secret;
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::model::webhook::SigningKey;
use crate::os::Environment;

const SCOPE: &str = "gangline";
const CONSENT_LIFE: TimeDelta = TimeDelta::minutes(10);
const MAX_FORM_BYTES: usize = 64 << 10;
const MAX_QUOTED: usize = 300;
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub struct OAuth {
    pub audience: Audience,
    env: Arc<Environment>,
    origin: String,
    redirect: RedirectUri,
    /// Seals each consent form, so that a stranger's visit leaves nothing here to fill up.
    key: SigningKey,
    warn: Warn,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Authorize {
    response_type: String,
    client_id: String,
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    scope: String,
    resource: Option<String>,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Consent {
    consent: String,
    credential: String,
}

/// The PKCE challenge and the client's `state`, which the consent form carries from GET to POST.
type Pending = (String, Option<String>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Redeem {
    grant_type: String,
    client_id: String,
    code: Option<Secret>,
    code_verifier: Option<String>,
    refresh_token: Option<Secret>,
    redirect_uri: Option<String>,
    resource: Option<String>,
}

impl OAuth {
    pub fn new(env: &Arc<Environment>, issuer: Issuer, client: Client, warn: Warn) -> Arc<Self> {
        let (Issuer { origin, .. }, Client { id, redirect }) = (issuer, client);
        let audience = Audience { resource: format!("{origin}/mcp"), client_id: id };
        let (env, key) = (Arc::clone(env), SigningKey::random());
        Arc::new(Self { audience, env, origin, redirect, key, warn })
    }

    /// Tells a client with no token where to begin.
    pub fn challenge(&self) -> String {
        format!(
            r#"Bearer resource_metadata="{}{RESOURCE_METADATA}/mcp", scope="{SCOPE}""#,
            self.origin
        )
    }

    pub fn routes(self: Arc<Self>) -> Router {
        let origin = &self.origin;
        let resource = Json(json!({
            "resource": self.audience.resource,
            "authorization_servers": [origin],
            "scopes_supported": [SCOPE],
            "bearer_methods_supported": ["header"],
        }));
        let server = Json(json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "scopes_supported": [SCOPE],
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "authorization_response_iss_parameter_supported": true,
        }));
        // With `no-referrer`, a browser would post the form with the origin `null`.
        let private = [
            (header::CACHE_CONTROL, "no-store"),
            (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
            (header::REFERRER_POLICY, "same-origin"),
        ];
        Router::new()
            .route(RESOURCE_METADATA, get(resource.clone()))
            .route(&format!("{RESOURCE_METADATA}/mcp"), get(resource))
            .route("/.well-known/oauth-authorization-server", get(server))
            .route("/authorize", get(ask_consent).post(take_consent))
            .route("/token", post(issue_tokens))
            .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
            .layer(map_response(move |reply: Response| {
                std::future::ready((private.clone(), reply))
            }))
            .with_state(self)
    }

    fn is_other_resource(&self, named: Option<&String>) -> bool {
        named.is_some_and(|named| *named != self.audience.resource)
    }

    fn back_to_client(&self, result: (&str, &str), state: Option<&str>) -> Response {
        let mut url = self.redirect.url.clone();
        let state = state.map(|state| ("state", state));
        url.query_pairs_mut().extend_pairs([result, ("iss", &self.origin)]).extend_pairs(state);
        Redirect::to(url.as_str()).into_response()
    }

    fn form(&self, sealed: &str, notice: &str) -> Html<String> {
        let text =
            |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('{', "&#123;");
        let page =
            include_str!("consent.html").replace("{client}", &text(&self.audience.client_id));
        let page = page.replace("{redirect}", &text(&self.redirect.text));
        Html(page.replace("{notice}", notice).replace("{consent}", sealed))
    }
}

fn seal(key: &SigningKey, pending: &Pending, now: Time) -> String {
    let expires = (now + CONSENT_LIFE).timestamp();
    let payload = BASE64_URL_SAFE_NO_PAD.encode(json!(pending).to_string());
    format!("{expires}.{payload}.{}", key.sign("consent", expires, &payload))
}

fn unseal(key: &SigningKey, sealed: &str, now: Time) -> Option<Pending> {
    let (expires, rest) = sealed.split_once('.')?;
    let (expires, (payload, signature)) = (expires.parse().ok()?, rest.split_once('.')?);
    let genuine = key.sign("consent", expires, payload).as_bytes().ct_eq(signature.as_bytes());
    let payload = (genuine.into() && now.timestamp() < expires).then_some(payload)?;
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}

async fn ask_consent(oauth: State<Arc<OAuth>>, Query(asked): Query<Authorize>) -> Response {
    let names = [
        ("--client-id", &oauth.audience.client_id, &asked.client_id),
        ("--redirect-uri", &oauth.redirect.text, &asked.redirect_uri),
    ];
    // Few clients say elsewhere what they send, and the operator is the one who sees this page.
    if let Some((option, _, sent)) = names.into_iter().find(|(_, own, sent)| own != sent) {
        let sent = excerpt(sent, MAX_QUOTED);
        let cause = format!("the client sent {sent:?}, which is not this server's {option}\n");
        return (StatusCode::BAD_REQUEST, cause).into_response();
    }
    let digest = BASE64_URL_SAFE_NO_PAD.decode(&asked.code_challenge);
    let error = if asked.response_type != "code" {
        "unsupported_response_type"
    } else if asked.code_challenge_method != "S256" || !digest.is_ok_and(|d| d.len() == 32) {
        "invalid_request"
    } else if asked
        .scope
        .split_whitespace()
        .any(|scope| ![SCOPE, "offline_access"].contains(&scope))
    {
        "invalid_scope"
    } else if oauth.is_other_resource(asked.resource.as_ref()) {
        "invalid_target"
    } else {
        let sealed = seal(&oauth.key, &(asked.code_challenge, asked.state), Utc::now());
        return oauth.form(&sealed, "").into_response();
    };
    oauth.back_to_client(("error", error), asked.state.as_deref())
}

async fn take_consent(
    oauth: State<Arc<OAuth>>,
    headers: HeaderMap,
    form: Form<Consent>,
) -> Response {
    if headers.get(header::ORIGIN).is_none_or(|origin| *origin != oauth.origin) {
        return (StatusCode::FORBIDDEN, "only the consent form may post here\n").into_response();
    }
    let Some((challenge, state)) = unseal(&oauth.key, &form.consent, Utc::now()) else {
        return (StatusCode::BAD_REQUEST, "this form has expired; connect again\n").into_response();
    };
    let (credential, audience) = (Secret::offered(&form.credential), oauth.audience.clone());
    match in_team(&oauth.env, move |team| team.consent(&credential, audience, challenge)).await {
        Ok(Some(code)) => oauth.back_to_client(("code", code.reveal()), state.as_deref()),
        Ok(None) => {
            let again = oauth.form(&form.consent, "That is not the credential of a mailbox.");
            (StatusCode::FORBIDDEN, again).into_response()
        }
        Err(error) => broken(&error, oauth.warn),
    }
}

async fn issue_tokens(oauth: State<Arc<OAuth>>, Form(asked): Form<Redeem>) -> Response {
    let refuse = |error| (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response();
    if asked.client_id != oauth.audience.client_id {
        return refuse("invalid_client");
    } else if oauth.is_other_resource(asked.resource.as_ref()) {
        return refuse("invalid_target");
    } else if asked.redirect_uri.is_some_and(|uri| uri != oauth.redirect.text) {
        return refuse("invalid_grant");
    }
    let Redeem { grant_type, code, code_verifier, refresh_token, .. } = asked;
    let (token, verifier) = match (grant_type.as_str(), code, code_verifier, refresh_token) {
        ("authorization_code", Some(code), verifier @ Some(_), _) => (code, verifier),
        ("refresh_token", _, _, Some(token)) => (token, None),
        ("authorization_code" | "refresh_token", ..) => return refuse("invalid_request"),
        _ => return refuse("unsupported_grant_type"),
    };
    let audience = oauth.audience.clone();
    match in_team(&oauth.env, move |team| team.redeem(&token, verifier.as_deref(), &audience)).await
    {
        Ok(Some(Tokens { access, refresh })) => Json(json!({
            "token_type": "Bearer",
            "access_token": access.reveal(),
            "refresh_token": refresh.reveal(),
            "expires_in": ACCESS_LIFE.num_seconds(),
            "scope": SCOPE,
        }))
        .into_response(),
        Ok(None) => refuse("invalid_grant"),
        Err(error) => broken(&error, oauth.warn),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_consent_form_is_good_unaltered_at_its_own_server_for_ten_minutes() {
        let (key, now) = (SigningKey::random(), Time::UNIX_EPOCH);
        let pending = ("challenge".to_owned(), Some("\"><b>".to_owned()));
        let sealed = seal(&key, &pending, now);
        assert!(!sealed.contains(['"', '<', '&']));
        assert_eq!(unseal(&key, &sealed, now + CONSENT_LIFE / 2), Some(pending));
        assert_eq!(unseal(&key, &sealed, now + CONSENT_LIFE), None);
        assert_eq!(unseal(&key, &format!("9{sealed}"), now), None);
        assert_eq!(unseal(&SigningKey::random(), &sealed, now), None);
    }
}
