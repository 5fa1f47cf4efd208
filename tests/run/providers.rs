//! What a first run against a real provider needs: headers, base URLs, proxies and flags.
