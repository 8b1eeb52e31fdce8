//! The operator's certificates, with the panel confined as usual.

use bulkhead_tests::{Asker, Options, Site, assert_has, behind_tls, open_folder};
use serde_json::json;

use super::{Website, fetch_typed};

#[tokio::test]
async fn a_company_certificate_is_trusted_only_once_the_operator_names_it() {
    let (web, folder) = (Website::start().await, open_folder());
    let port = behind_tls(&web.host, folder.path()).await;
    web.serve("/search", "application/json", r#"{"results": []}"#);
    let named = format!("[outbound]\nca_file = {:?}", folder.path().join("ca.pem"));
    for (panel_toml, trusted) in [(None, false), (Some(named), true)] {
        let site = Site::start_with(Options { panel_toml, ..Options::default() }).await;
        let hosts = [format!("127.0.0.1:{port}"), format!("localhost:{port}")];
        site.admin
            .change_settings(json!({ "web": { "enabled": true, "private_hosts": hosts } }))
            .await;
        let chat = site.admin.new_chat().await;
        let [right, wrong_name] = hosts.map(|host| format!("https://{host}/"));

        let fetched = fetch_typed(&site, Asker::Main, &chat, &right).await;
        assert_has(&fetched["output"], if trusted { "A small page" } else { "certificate" });
        assert_has(
            &fetch_typed(&site, Asker::Main, &chat, &wrong_name).await["output"],
            "certificate",
        );
        let engine = json!({ "kind": "searxng", "base_url": right });
        assert_eq!(
            site.admin.post("/admin/search-engine/test", engine).await.status == 200,
            trusted
        );
    }
}
