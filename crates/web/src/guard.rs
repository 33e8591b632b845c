//! Lets in only the person who started the server, and tells the browser to trust nothing but this server.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::html;
use subtle::ConstantTimeEq;

use crate::failure::turned_away;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would not give the origin of our own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) struct Guard {
    pub port: u16,
    pub token: String,
    /// For the command line that opens the browser, which other users can read.
    pub one_time_token: String,
    is_spent: AtomicBool,
}

fn new_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(hex::encode(bytes))
}

fn is_same(given: &str, token: &str) -> bool {
    given.as_bytes().ct_eq(token.as_bytes()).into()
}

/// The cookie does not show that, since a page on another port of this host gets it sent too.
pub(crate) fn is_from_own_page(headers: &HeaderMap) -> bool {
    let origin = headers.get(header::ORIGIN).and_then(|origin| origin.as_bytes().strip_prefix(b"http://"));
    origin.is_some() && origin == headers.get(header::HOST).map(HeaderValue::as_bytes)
}

impl Guard {
    pub(crate) fn new(port: u16) -> io::Result<Guard> {
        Ok(Guard {
            port,
            token: new_token()?,
            one_time_token: new_token()?,
            is_spent: AtomicBool::new(false),
        })
    }

    /// Cookies ignore the port, so two servers need different names.
    fn cookie(&self) -> String {
        format!("xscriptd-{}={}", self.port, self.token)
    }

    /// A page of another site can make its own name point to 127.0.0.1. Any port will do, for the sake of tunnels.
    fn is_own_host(request: &Request) -> bool {
        let host =
            request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        matches!(name, "127.0.0.1" | "localhost")
    }

    fn has_cookie(&self, request: &Request) -> bool {
        let lists = request.headers().get_all(header::COOKIE).iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(';')).any(|cookie| is_same(cookie.trim(), &self.cookie()))
    }

    fn has_token(&self, request: &Request) -> bool {
        let pairs = request.uri().query().unwrap_or_default().split('&');
        let mut given = pairs.filter_map(|pair| pair.strip_prefix("token="));
        given.any(|it| {
            is_same(it, &self.token)
                || (is_same(it, &self.one_time_token) && !self.is_spent.swap(true, Ordering::SeqCst))
        })
    }
}

pub(crate) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = if !Guard::is_own_host(&request) {
        let advice = html! { p { "This server answers only to 127.0.0.1 and localhost. Open the address that " code { "xscriptd serve" } " printed." } };
        turned_away(StatusCode::FORBIDDEN, "Wrong address", &advice)
    } else if guard.has_token(&request) {
        // With `Strict`, a link in one's notes would not work. Another site can open a page, and cannot read it.
        let cookie = [(header::SET_COOKIE, format!("{}; Path=/; HttpOnly; SameSite=Lax", guard.cookie()))];
        (cookie, next.run(request).await).into_response()
    } else if guard.has_cookie(&request) {
        next.run(request).await
    } else {
        let advice = html! {
            p { "This browser has not been given the server's token, which is new at each start." }
            p { "Open the address that " code { "xscriptd serve" } " printed in its terminal, the one with " code { "?token=" } " in it. Then " a href="" { "reload this page" } "." }
        };
        turned_away(StatusCode::UNAUTHORIZED, "Not signed in", &advice)
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
