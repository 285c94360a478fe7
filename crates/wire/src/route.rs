//! The way that a request takes, for messages.

use std::fmt::Display;

use http::Uri;

use crate::transport::HttpOptions;

/// `endpoint`, and the proxy that is set for `uri`, without its user and password.
pub(crate) fn described(endpoint: impl Display, uri: &Uri, options: &HttpOptions) -> String {
    let proxy = match uri.scheme_str() {
        Some("https") => options.https_proxy.as_deref(),
        _ => options.http_proxy.as_deref(),
    };
    let Some(proxy) = proxy else { return endpoint.to_string() };
    let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
    let host = rest.rsplit('@').next().unwrap_or_default().trim_end_matches('/');
    let unless = if options.no_proxy.is_some() { ", unless NO_PROXY covers it" } else { "" };
    format!("{endpoint} through the proxy {scheme}://{host}{unless}")
}
