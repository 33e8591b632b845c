//! The routes, and running them.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};
use serde::de::DeserializeOwned;
use xscript_query::{Archive, Error, Reference};

use crate::guard::{self, Guard};
use crate::session::LastDistillate;
use crate::{Host, files, frame, home, search, session};

/// Each may hold a few decoded packs.
const MOST_THREADS: usize = 4;

/// A server that is listening.
pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
    site: Arc<Site>,
}

pub(crate) struct Site {
    pub host: Box<dyn Host>,
    pub distillate: LastDistillate,
}

type Page<P> = fn(&Site, &Archive, &P) -> Result<Response>;
type SessionPage<P> = fn(&Site, &Archive, &Reference, &P) -> Result<Response>;

impl Site {
    fn answer(&self, page: impl Fn(&Archive) -> Result<Response>) -> Result<Response> {
        let mut response = None;
        self.host.read(&mut |archive| page(archive).map(|page| response = Some(page)))?;
        response.map_or_else(|| home::empty(self), Ok)
    }
}

async fn respond(work: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| Err(cause.into())).unwrap_or_else(
        |error| {
            let status = match error.downcast_ref() {
                Some(
                    Error::UnknownSession { .. }
                    | Error::AmbiguousSession { .. }
                    | Error::NotInSession { .. },
                ) => StatusCode::NOT_FOUND,
                Some(Error::BadFilter(_)) => StatusCode::BAD_REQUEST,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            };
            frame::failure(status, &format!("{error:#}"))
        },
    )
}

fn page<P: DeserializeOwned + Send + 'static>(page: Page<P>) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, Query(parameters): Query<P>| {
        respond(move || site.answer(|archive| page(&site, archive, &parameters)))
    })
}

fn session_page<P: DeserializeOwned + Send + 'static>(page: SessionPage<P>) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, Path(wanted): Path<String>, Query(parameters): Query<P>| {
        respond(move || site.answer(|archive| page(&site, archive, &archive.resolve(&wanted)?, &parameters)))
    })
}

fn asset(media_type: &'static str, content: &'static str) -> MethodRouter<Arc<Site>> {
    get(move || async move { ([(header::CONTENT_TYPE, media_type)], content).into_response() })
}

impl Server {
    /// Serves on `listener`, which must be on loopback, with a new token.
    pub fn new(listener: TcpListener, host: impl Host) -> io::Result<Server> {
        let guard = Arc::new(Guard::new(listener.local_addr()?.port())?);
        Ok(Server {
            listener,
            guard,
            site: Arc::new(Site { host: Box::new(host), distillate: LastDistillate::default() }),
        })
    }

    /// The address to open, with its token.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.guard.port, self.guard.token)
    }

    /// An address that works once.
    pub fn one_time_address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.guard.port, self.guard.one_time_token)
    }

    /// Answers until the process ends.
    pub fn run(self) -> io::Result<()> {
        let routes = Router::new()
            .route("/", page(home::page))
            .route("/search", page(search::page))
            .route("/session/{*source}", session_page(session::page))
            .route("/image/{*source}", session_page(files::image))
            .route("/export/{*source}", session_page(files::export))
            .route("/transcript.css", asset("text/css", xscript_render::html::STYLE))
            .route("/site.css", asset("text/css", include_str!("../assets/site.css")))
            .route("/site.js", asset("text/javascript", include_str!("../assets/site.js")))
            .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
            .fallback(async || frame::failure(StatusCode::NOT_FOUND, "There is no such page."))
            .layer(middleware::from_fn_with_state(self.guard, guard::check))
            .with_state(self.site);
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(MOST_THREADS)
            .build()?;
        runtime
            .block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await })
    }
}
