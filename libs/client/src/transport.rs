//! How a request is sent, and its answer read.

use std::sync::Arc;
use std::time::Duration;

use cronjet_events::api::STALE_HEADER;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;

use crate::{Error, Fetched, Result, Written};

/// The environment variable that holds the server's address.
pub const URL_VARIABLE: &str = "CRONJET_URL";
/// The environment variable that holds the token.
pub const TOKEN_VARIABLE: &str = "CRONJET_TOKEN";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API itself waits for a timer.
const TIMEOUT: Duration = Duration::from_secs(30);

/// A handle on one installation's API. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    /// With no slash at its end.
    url: Arc<str>,
}

/// A successful response.
pub(crate) struct Reply<T> {
    pub(crate) value: T,
    status: StatusCode,
    stale: bool,
}

impl Client {
    /// A client for the server at `url`, such as `https://cronjet.example.com`. It connects on first use.
    pub fn new(url: impl AsRef<str>, token: impl AsRef<str>) -> Result<Self> {
        let url = parse_url(url.as_ref())?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.as_ref().trim()))
            .map_err(|_| Error::Setup("the token holds a control character: copy it again".into()))?;
        bearer.set_sensitive(true);
        let http = http_builder(&url)
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .user_agent(concat!("cronjet/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        let http = http.build().map_err(|cause| Error::Setup(format!("cannot set up TLS: {}", root_cause(&cause))))?;
        Ok(Self { http, url: url.as_str().trim_end_matches('/').into() })
    }

    /// A client for `CRONJET_URL` with `CRONJET_TOKEN`.
    pub fn from_env() -> Result<Self> {
        let read = |name| {
            std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or_else(|| {
                Error::Setup(format!("{name} is not set: set it, or source the `env` file that `cronjet dev` writes"))
            })
        };
        Self::new(read(URL_VARIABLE)?, read(TOKEN_VARIABLE)?)
    }

    /// The server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Starts a request for `path`, which is below `/api/v1`.
    pub(crate) fn request(&self, method: Method, path: impl std::fmt::Display) -> RequestBuilder {
        self.request_at_root(method, format_args!("/api/v1{path}"))
    }

    pub(crate) fn request_at_root(&self, method: Method, path: impl std::fmt::Display) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub(crate) async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Reply<T>> {
        let response = request.send().await.map_err(|cause| self.failed(&cause))?;
        let (status, stale) = (response.status(), response.headers().contains_key(STALE_HEADER));
        let body = response.bytes().await.map_err(|cause| self.failed(&cause))?;
        let unexpected = |cause: serde_json::Error| Error::Unexpected {
            url: self.url.to_string(),
            status: status.as_u16(),
            cause: cause.to_string(),
        };
        if !status.is_success() {
            return Err(serde_json::from_slice(&body).map_or_else(unexpected, Error::Refused));
        }
        Ok(Reply { value: serde_json::from_slice(&body).map_err(unexpected)?, status, stale })
    }

    pub(crate) async fn fetch<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Fetched<T>> {
        let Reply { value, stale, .. } = self.send(request).await?;
        Ok(Fetched { value, stale })
    }

    pub(crate) async fn write<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Written<T>> {
        let Reply { value, status, .. } = self.send(request).await?;
        Ok(Written { value, confirmed: status != StatusCode::ACCEPTED })
    }

    fn failed(&self, error: &reqwest::Error) -> Error {
        let (url, cause) = (self.url.to_string(), root_cause(error));
        if error.is_connect() { Error::Unreachable { url, cause } } else { Error::NoAnswer { url, cause } }
    }
}

/// The start of an HTTP client that can reach `url`, for other parts of Cronjet.
#[doc(hidden)]
pub fn http_builder(url: &Url) -> reqwest::ClientBuilder {
    // This fails only if the program has already chosen a provider, which then serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but the NATS and Postgres clients use it")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let mut http = reqwest::Client::builder();
    if url.scheme() == "http" {
        // Loading the system's roots takes time, and fails on a machine that has none.
        http = http.tls_certs_only([]);
    }
    if is_loopback(url) { http.no_proxy() } else { http }
}

fn parse_url(text: &str) -> Result<Url> {
    let plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.fragment().is_none());
    // The text is not repeated, since what is wrong with it may be that it holds a secret.
    url.filter(plain).ok_or_else(|| {
        Error::Setup("the server's address is not of the form http://HOST:PORT or https://HOST, with no user".into())
    })
}

/// A proxy from the environment would look for such a server on its own machine, and be handed the token.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_a_plain_http_address_and_never_shows_the_token() {
        let client = Client::new("http://127.0.0.1:1/cronjet/", "hunter2\r\n").unwrap();
        assert_eq!(client.url(), "http://127.0.0.1:1/cronjet");
        assert!(!format!("{client:?}").contains("hunter2"));
        for url in ["", "localhost:8080", "nats://localhost", "http://me:hunter2@localhost", "http://localhost/?a"] {
            let message = Client::new(url, "token").unwrap_err().to_string();
            assert!(message.contains("http://HOST:PORT") && !message.contains("hunter2"), "{url}");
        }
    }
}
