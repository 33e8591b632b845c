//! The routes, and running them.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::rejection::{FormRejection, PathRejection, QueryRejection};
use axum::extract::{Form, Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};
use serde::de::DeserializeOwned;
use xscript_health::summary::Summary;
use xscript_query::{Archive, Session};

use crate::filters::Filters;
use crate::guard::{self, Guard};
use crate::session::LastDistillate;
use crate::{Host, Noting, corrections, failure, files, home, notes, project, search, session};

/// Each may hold a few decoded packs.
const MOST_THREADS: usize = 4;

pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
    site: Arc<Site>,
}

pub(crate) struct Site {
    pub host: Box<dyn Host>,
    pub distillate: LastDistillate,
}

/// A page about all sessions, of which there is one at least.
type Page = fn(&Archive, &Summary, &[Session], &Filters) -> Result<Response>;
type PageOf<P> = fn(&Site, &Archive, &str, &P) -> Result<Response>;

impl Site {
    fn answer(&self, page: impl Fn(&Archive) -> Result<Response>) -> Result<Response> {
        let mut response = None;
        self.host.read(&mut |archive| page(archive).map(|page| response = Some(page)))?;
        response.map_or_else(|| home::empty(&self.host.health()?), Ok)
    }
}

async fn respond(work: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    let answer = tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| Err(cause.into()));
    answer.unwrap_or_else(|error| failure::of(&error))
}

fn unusable(rejection: &QueryRejection) -> Response {
    let cause = std::error::Error::source(rejection).map_or(rejection.body_text(), ToString::to_string);
    failure::bad_address(&format!("One of its parameters is wrong ({cause})."))
}

fn page(page: Page) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, filters: Result<Query<Filters>, QueryRejection>| {
        respond(move || match filters {
            Ok(filters) => site.answer(|archive| {
                let health = site.host.health()?;
                let all = health.sessions(archive)?;
                if all.is_empty() { home::empty(&health) } else { page(archive, &health, &all, &filters) }
            }),
            Err(rejection) => Ok(unusable(&rejection)),
        })
    })
}

/// A page about what the rest of its path names.
fn page_of<P: DeserializeOwned + Send + 'static>(page: PageOf<P>) -> MethodRouter<Arc<Site>> {
    get(
        move |State(site): State<Arc<Site>>,
              name: Result<Path<String>, PathRejection>,
              parameters: Result<Query<P>, QueryRejection>| {
            respond(move || match (name, parameters) {
                (Ok(name), Ok(parameters)) => site.answer(|archive| page(&site, archive, &name, &parameters)),
                (Err(_), _) => Ok(failure::not_found("Nothing has such a name.")),
                (_, Err(rejection)) => Ok(unusable(&rejection)),
            })
        },
    )
}

/// The one route that writes.
async fn note(
    State(site): State<Arc<Site>>,
    project: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    noting: Result<Form<Noting>, FormRejection>,
) -> Response {
    if !guard::is_from_own_page(&headers) {
        return failure::refused(
            StatusCode::FORBIDDEN,
            "Notes can be changed only from this server's own pages.",
        );
    }
    match (project, noting) {
        (Ok(project), Ok(noting)) => respond(move || corrections::keep(&site, &project, &noting)).await,
        _ => failure::refused(StatusCode::BAD_REQUEST, "The form cannot be read."),
    }
}

fn asset(media_type: &'static str, content: &'static str) -> MethodRouter<Arc<Site>> {
    get(move || async move { ([(header::CONTENT_TYPE, media_type)], content).into_response() })
}

impl Server {
    /// Serves on `listener`, which must be on loopback, with a new token.
    pub fn new(listener: TcpListener, host: impl Host) -> io::Result<Server> {
        let guard = Arc::new(Guard::new(listener.local_addr()?.port())?);
        let site = Arc::new(Site { host: Box::new(host), distillate: LastDistillate::default() });
        Ok(Server { listener, guard, site })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.guard.port, self.guard.token)
    }

    pub fn one_time_address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.guard.port, self.guard.one_time_token)
    }

    pub fn run(self) -> io::Result<()> {
        let routes = Router::new()
            .route("/", page(home::page))
            .route("/search", page(search::page))
            .route("/projects", page(project::all))
            .route("/project/{*name}", page_of(project::page).post(note))
            .route("/exchange/{*source}", page_of(notes::exchange))
            .route("/session/{*source}", page_of(session::page))
            .route("/image/{*source}", page_of(files::image))
            .route("/export/{*source}", page_of(files::export))
            .route("/transcript.css", asset("text/css", xscript_render::html::STYLE))
            .route("/site.css", asset("text/css", include_str!("../assets/site.css")))
            .route("/project.css", asset("text/css", include_str!("../assets/project.css")))
            .route("/site.js", asset("text/javascript", include_str!("../assets/site.js")))
            .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
            .fallback(async || failure::not_found("There is no such page."))
            .method_not_allowed_fallback(async || {
                failure::refused(StatusCode::METHOD_NOT_ALLOWED, "That page can only be read.")
            })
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
