//! An application's table of routes, and the way from a request to a handler and back.

use std::sync::Arc;

use axum::extract::{RawPathParams, Request};
use axum::http::header::{CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use maud::{DOCTYPE, html};

use super::{Answer, Application, Call, Failure, Reply, Twins, accounts, text};

type Handler<A> = fn(&A, &Call) -> Reply;

pub(crate) struct Routes<A>(Vec<(MethodFilter, String, Route<A>)>);

struct Route<A> {
    handler: Handler<A>,
    twin: String,
    flawed: bool,
    takes_any_origin: bool,
}

impl<A> Route<A> {
    fn new(handler: Handler<A>) -> Self {
        Self { handler, twin: String::new(), flawed: false, takes_any_origin: false }
    }
}

impl<A> Routes<A> {
    pub(crate) fn get(&mut self, path: &str, handler: Handler<A>) {
        self.0.push((MethodFilter::GET, path.to_owned(), Route::new(handler)));
    }

    pub(crate) fn post(&mut self, path: &str, handler: Handler<A>) {
        self.0.push((MethodFilter::POST, path.to_owned(), Route::new(handler)));
    }

    /// Two routes, with each twin's name in place of the `*`.
    pub(crate) fn get_twins(&mut self, path: &str, twins: &Twins, handler: Handler<A>) {
        self.twins(MethodFilter::GET, path, twins, handler);
    }

    pub(crate) fn post_twins(&mut self, path: &str, twins: &Twins, handler: Handler<A>) {
        self.twins(MethodFilter::POST, path, twins, handler);
    }

    fn twins(&mut self, method: MethodFilter, path: &str, twins: &Twins, handler: Handler<A>) {
        for (name, flawed) in [(&twins.flawed, true), (&twins.sound, false)] {
            self.0.push((
                method,
                path.replace('*', name),
                Route { twin: name.clone(), flawed, ..Route::new(handler) },
            ));
        }
    }

    /// Every other route refuses a post from another site.
    pub(crate) fn take_any_origin(&mut self, path: &str) {
        for (.., route) in self.0.iter_mut().filter(|(_, known, _)| known == path) {
            route.takes_any_origin = true;
        }
    }
}

pub(crate) fn router<A: Application>(application: A) -> Router {
    let mut routes = Routes(Vec::new());
    routes.get("/static/site.css", |_, _| text("css", [include_str!("base.css"), A::STYLE].concat()));
    accounts::routes(&mut routes);
    application.routes(&mut routes);
    let application = Arc::new(application);
    let mut router = Router::new();
    for (method, path, route) in routes.0 {
        let (application, route) = (application.clone(), Arc::new(route));
        let handler = move |segments: RawPathParams, request: Request| {
            let segment = segments.iter().next().map(|(_, value)| value.to_owned());
            handle(application, route, segment.unwrap_or_default(), request)
        };
        router = router.route(&path, on(method, handler));
    }
    let missing = Arc::new(Route::new(|_, _| Err(Failure::NotFound)));
    router.fallback(move |request: Request| handle(application, missing, String::new(), request))
}

async fn handle<A: Application>(
    app: Arc<A>,
    route: Arc<Route<A>>,
    segment: String,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let mut call = Call::default();
    (call.twin, call.flawed, call.segment, call.headers) =
        (route.twin.clone(), route.flawed, segment, head.headers);
    let origin = call.header("origin");
    let foreign = !origin.is_empty() && origin.strip_prefix("http://") != Some(call.header("host"));
    let refused = foreign && !head.method.is_safe() && !route.takes_any_origin;
    // A body left unread would end a connection that the client means to use again.
    let read = call.read(&head.uri, body).await;
    let admitted = if refused { Err(Failure::Forbidden) } else { read };
    // Handlers wait for databases and jobs, so each gets a thread.
    let response = tokio::task::spawn_blocking(move || {
        call.user = accounts::signed_in(app.records(), &call.headers);
        let reply = admitted.and_then(|()| (route.handler)(&app, &call));
        finish(&*app, &call, reply.unwrap_or_else(|failure| explain(&failure, head.uri.path())))
    });
    let response = response.await.unwrap_or_else(|_| Failure::Internal.status().into_response());
    ([(CONTENT_SECURITY_POLICY, A::CONTENT_POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
        .into_response()
}

fn explain(failure: &Failure, path: &str) -> Answer {
    let status = failure.status();
    if path.starts_with("/api/") {
        let body = Json(serde_json::json!({ "error": failure.to_string() }));
        return Answer::Finished((status, body).into_response());
    }
    if let Failure::SignedOut = failure {
        let form = if path.starts_with("/staff") { "/staff/login" } else { "/login" };
        return Answer::Finished(Redirect::to(form).into_response());
    }
    let body = html! { p.notice { (failure) } p { a href="/" { "Back to the start" } } };
    Answer::Page { status, title: "Sorry".to_owned(), body }
}

fn finish<A: Application>(application: &A, call: &Call, answer: Answer) -> Response {
    let (status, title, body) = match answer {
        Answer::Page { status, title, body } => (status, title, body),
        Answer::Finished(response) => return response,
    };
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " | " (A::NAME) }
                link rel="stylesheet" href="/static/site.css";
            }
            body { (application.frame(html! { main { h1 { (title) } (body) } }, call.user.as_ref())) }
        }
    };
    (status, Html(document.into_string())).into_response()
}
