//! How the server is set up. Each value is checked when it is made.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;

use url::Url;

pub struct Options {
    pub listen: Loopback,
    pub issuer: Option<Issuer>,
    pub client: Option<Client>,
    pub allow_read: Vec<PathBuf>,
}

/// The one OAuth client. It is public: it has no secret, and proves itself with PKCE.
pub struct Client {
    pub id: String,
    pub redirect: RedirectUri,
}

#[derive(Clone)]
pub struct Loopback(pub(super) SocketAddr);

impl FromStr for Loopback {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>().ok();
        address.filter(|address| address.ip().is_loopback()).map(Self).ok_or(
            "give a loopback address and port, such as 127.0.0.1:8737; \
             other machines come through your HTTPS proxy",
        )
    }
}

/// Where the operator's proxy offers the server.
#[derive(Clone)]
pub struct Issuer {
    /// As a browser spells it.
    pub(super) origin: String,
    pub(super) host: String,
}

impl FromStr for Issuer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = |url: Url| {
            let (origin, host) = (url.origin().ascii_serialization(), url.host_str()?.to_owned());
            let bare = url.scheme() == "https" && url.as_str() == format!("{origin}/");
            bare.then_some(Self { origin, host })
        };
        let issuer = Url::parse(text).ok().and_then(bare);
        issuer.ok_or("give an HTTPS origin with no path, such as https://gang.example.com")
    }
}

#[derive(Clone)]
pub struct RedirectUri {
    /// A request must spell it exactly as the operator did.
    pub(super) text: String,
    pub(super) url: Url,
}

impl FromStr for RedirectUri {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let safe = |url: &Url| {
            let local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
            url.fragment().is_none() && (url.scheme() == "https" || url.scheme() == "http" && local)
        };
        let url = Url::parse(text).ok().filter(safe);
        url.map(|url| Self { text: text.to_owned(), url })
            .ok_or("give an HTTPS URL, or an HTTP one on localhost, with no fragment")
    }
}
