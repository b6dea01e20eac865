//! The HTTP server through which outside agents reach their mailboxes.
//!
//! It listens on loopback only; anything from farther away comes through the operator's HTTPS
//! proxy. It keeps no state of its own, so it can be stopped at any moment.

mod events;
mod oauth;
mod options;
mod reports;
mod tools;
mod webhooks;

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use self::oauth::OAuth;
pub use self::options::{Client, Issuer, Loopback, Options, RedirectUri};
use self::reports::Reports;
use self::tools::Tools;
pub use self::webhooks::Webhooks;
use super::call::{in_team, runtime};
use crate::error::{Context, Error, Kind, Result};
use crate::model::peer::MAX_REQUEST;
use crate::model::secret::Secret;
use crate::os::Environment;
use crate::team::{Pass, Settings, Team};

/// Tells the operator what a client is not told.
pub type Warn = fn(&str);

struct Server {
    env: Arc<Environment>,
    issuer: Option<Issuer>,
    oauth: Option<Arc<OAuth>>,
    reports: Reports,
    webhooks: Webhooks,
    warn: Warn,
}

/// Serves until the team is taken down. `listening` hears the address first.
pub fn serve(
    settings: &Settings,
    options: Options,
    listening: impl FnOnce(SocketAddr) -> Result<()>,
    warn: Warn,
) -> Result<()> {
    let Options { listen: Loopback(address), issuer, client, allow_read } = options;
    let team = Team::open(settings)?;
    let reports = Reports::open(&allow_read, &settings.root.path)?;
    let lookout = team.lookout()?;
    let mut env = settings.env.clone();
    env.insert("GANG_SESSION".into(), settings.team.as_str().into());
    let env = Arc::new(env);
    let oauth =
        issuer.clone().zip(client).map(|(issuer, client)| OAuth::new(&env, issuer, client, warn));
    let webhooks = Webhooks::public();
    let server = Arc::new(Server { env, issuer, oauth, reports, webhooks, warn });

    let runtime = runtime()?;
    let served = runtime.block_on(async {
        let doing = format!("listen on {address}");
        let listener = tokio::net::TcpListener::bind(address).await.context(&doing)?;
        listening(listener.local_addr().context(&doing)?)?;
        let (done, team_ended) = tokio::sync::oneshot::channel();
        let announcer = Arc::clone(&server);
        thread::spawn(move || {
            done.send(announcer.webhooks.announce(&announcer.env, lookout, warn))
        });
        tokio::select! {
            served = axum::serve(listener, routes(server)) => served.context(&doing),
            ended = team_ended => ended.context("watch the mailboxes").flatten(),
        }
    });
    runtime.shutdown_background();
    served
}

fn routes(server: Arc<Server>) -> Router {
    let oauth = server.oauth.clone().map_or_default(OAuth::routes);
    let mcp = Router::new().route("/mcp", any(mcp)).with_state(Arc::clone(&server));
    mcp.merge(oauth).layer(from_fn_with_state(server, refuse_other_sites))
}

/// A browser names the site that made it call, and only the consent form has any business here.
async fn refuse_other_sites(server: State<Arc<Server>>, request: Request, next: Next) -> Response {
    let own =
        |origin: &HeaderValue| server.issuer.as_ref().is_some_and(|own| origin == &own.origin);
    match request.headers().get_all(header::ORIGIN).iter().all(own) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "requests from other sites are refused\n").into_response(),
    }
}

async fn mcp(State(server): State<Arc<Server>>, mut request: Request) -> Response {
    let pass = match server.authenticate(request.headers_mut().remove(header::AUTHORIZATION)).await
    {
        Ok(Some(pass)) => pass,
        Ok(None) => {
            let challenge = server.oauth.as_deref().map_or("Bearer".into(), OAuth::challenge);
            let challenge = [(header::WWW_AUTHENTICATE, challenge)];
            return (StatusCode::UNAUTHORIZED, challenge, "a valid bearer token is needed\n")
                .into_response();
        }
        Err(error) => return broken(&error, server.warn),
    };
    // Every reply is JSON, so a client need not offer to take a stream, as rmcp would have it do.
    let either = HeaderValue::from_static("application/json, text/event-stream");
    request.headers_mut().insert(header::ACCEPT, either);

    let mut config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST);
    config.allowed_hosts.extend(server.issuer.iter().map(|issuer| issuer.host.clone()));
    let tools = move || Ok(Tools { server: Arc::clone(&server), pass: pass.clone() });
    let service =
        StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.into_response()
}

impl Server {
    async fn authenticate(&self, authorization: Option<HeaderValue>) -> Result<Option<Pass>> {
        let words = authorization.as_ref().and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) = words.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Ok(None);
        };
        let audience = self.oauth.as_ref().map(|oauth| oauth.audience.clone());
        let pass = Pass { bearer: Secret::offered(token), audience };
        in_team(&self.env, |team| Ok(team.visit(&pass)?.map(|_| pass))).await
    }
}

/// What a client may know of an error. A breakdown names this machine's files, and a hint names
/// commands that the client cannot run.
fn disclose(error: &Error, warn: Warn) -> &str {
    if error.kind == Kind::Failed {
        warn(&error.message);
        return "the server failed; its operator has been told why";
    }
    &error.message
}

fn broken(error: &Error, warn: Warn) -> Response {
    warn(&error.message);
    StatusCode::INTERNAL_SERVER_ERROR.into_response()
}
