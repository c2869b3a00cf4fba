//! A request as handlers see it. Fields may come from the query, a form, a multipart body or JSON.

use std::collections::HashMap;
use std::convert::Infallible;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Uri};
use serde_json::{Map, Value};
use url::form_urlencoded;

use super::{Failure, Reply, User};

const MAX_BODY_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub(crate) struct Call {
    /// Which of two look-alike routes was asked for, and whether it is the flawed one.
    pub(crate) twin: String,
    pub(crate) flawed: bool,
    /// The route's one variable segment.
    pub(crate) segment: String,
    pub(super) headers: HeaderMap,
    pub(super) user: Option<User>,
    fields: HashMap<String, String>,
    upload: Option<Upload>,
}

pub(crate) struct Upload {
    pub(crate) name: String,
    pub(crate) media_type: String,
    pub(crate) text: String,
}

impl Call {
    pub(super) async fn read(&mut self, uri: &Uri, body: Body) -> Reply<()> {
        self.fields.extend(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned());
        let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| Failure::TooLarge)?;
        let media_type = self.header(CONTENT_TYPE.as_str()).to_owned();
        if let Ok(boundary) = multer::parse_boundary(&media_type) {
            self.read_parts(body, boundary).await.map_err(Failure::invalid)?;
        } else if media_type.starts_with("application/json") && !body.is_empty() {
            for (name, value) in serde_json::from_slice::<Map<_, _>>(&body).map_err(Failure::invalid)? {
                match value {
                    Value::Null => None,
                    Value::String(text) => self.fields.insert(name, text),
                    other => self.fields.insert(name, other.to_string()),
                };
            }
        } else if media_type.contains("xml") {
            let text = String::from_utf8_lossy(&body).into_owned();
            self.upload = Some(Upload { name: "body.xml".to_owned(), media_type, text });
        } else {
            self.fields.extend(form_urlencoded::parse(&body).into_owned());
        }
        Ok(())
    }

    async fn read_parts(&mut self, body: Bytes, boundary: String) -> multer::Result<()> {
        let mut parts =
            multer::Multipart::new(futures_util::stream::iter([Ok::<_, Infallible>(body)]), boundary);
        while let Some(part) = parts.next_field().await? {
            let field = part.name().unwrap_or_default().to_owned();
            let file = part.file_name().map(str::to_owned);
            let media_type = part.content_type().map(ToString::to_string).unwrap_or_default();
            let text = String::from_utf8_lossy(&part.bytes().await?).into_owned();
            match file {
                Some(name) => self.upload = Some(Upload { name, media_type, text }),
                None => drop(self.fields.insert(field, text)),
            }
        }
        Ok(())
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub(crate) fn optional(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// A missing field is empty.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    /// Trims a field, and refuses it when it is empty or longer than `max` characters.
    pub(crate) fn required(&self, name: &str, max: usize) -> Reply<&str> {
        let text = self.text(name).trim();
        if text.is_empty() || text.chars().count() > max {
            return Err(Failure::Invalid(format!("The field “{name}” must have 1 to {max} characters.")));
        }
        Ok(text)
    }

    pub(crate) fn number(&self, name: &str) -> Reply<i64> {
        let number = self.text(name).trim().parse();
        number.map_err(|_| Failure::Invalid(format!("The field “{name}” must be a whole number.")))
    }

    pub(crate) fn id(&self) -> Reply<i64> {
        self.segment.parse().map_err(|_| Failure::NotFound)
    }

    pub(crate) fn upload(&self) -> Reply<&Upload> {
        self.upload.as_ref().ok_or_else(|| Failure::invalid("Choose a file to upload."))
    }

    pub(crate) fn user(&self) -> Reply<&User> {
        self.user.as_ref().ok_or(Failure::SignedOut)
    }

    pub(crate) fn user_in(&self, roles: &[&str]) -> Reply<&User> {
        Some(self.user()?).filter(|user| roles.contains(&user.role.as_str())).ok_or(Failure::Forbidden)
    }
}
