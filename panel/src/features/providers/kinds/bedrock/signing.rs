//! AWS Signature Version 4.

use aws_lc_rs::hmac;
use jiff::Timestamp;
use reqwest::Request;
use url::Position;

use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::features::providers::address::Address;
use crate::features::providers::endpoint::Signer;
use crate::net::egress::headers::sensitive;
use crate::store::secrets::Secret;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub struct AccessKey {
    id: String,
    secret: Secret,
    session_token: Option<Secret>,
    region: String,
    service: &'static str,
}

impl AccessKey {
    /// From `ID:SECRET` or `ID:SECRET:SESSION_TOKEN`. `None` for a Bedrock API key.
    pub fn parse(
        key: Option<&Secret>,
        address: &Address,
        service: &'static str,
    ) -> Result<Option<Self>> {
        let text = key.map_or("", Secret::expose);
        let secret = |text: &str| Secret::new(text.trim().to_owned());
        let mut parts = text.splitn(3, ':');
        let (Some(id), Some(secret)) = (parts.next(), parts.next().map(secret)) else {
            if text.starts_with("AKIA") || text.starts_with("ASIA") {
                return Err(Error::invalid(
                    "That is only the id of an access key. Enter ACCESS_KEY_ID:SECRET_ACCESS_KEY.",
                ));
            }
            return Ok(None);
        };
        let mut labels =
            address.host().split('.').skip_while(|label| !label.starts_with("bedrock"));
        Ok(Some(Self {
            id: id.trim().to_owned(),
            secret,
            session_token: parts.next().map(|token| Secret::new(token.trim().to_owned())),
            region: labels.nth(1).unwrap_or("us-east-1").to_owned(),
            service,
        }))
    }

    fn sign_at(&self, request: &mut Request, now: Timestamp) -> Result<()> {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = format!("{}/{}/{}/aws4_request", &time[..8], self.region, self.service);
        let url = request.url();
        let mut headers =
            vec![("host", &url[Position::BeforeHost..Position::AfterPort]), ("x-amz-date", &time)];
        headers.extend(
            self.session_token.as_ref().map(|token| ("x-amz-security-token", token.expose())),
        );
        let lines: String =
            headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let body = hex::encode(sha256(
            request.body().and_then(|body| body.as_bytes()).unwrap_or_default(),
        ));
        // The path is signed encoded a second time.
        let path = url.path().replace('%', "%25").replace('@', "%40");
        let query = url.query().unwrap_or_default();
        let canonical = format!("{}\n{path}\n{query}\n{lines}\n{names}\n{body}", request.method());
        let signed = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hex::encode(sha256(canonical)));

        let first_key = format!("AWS4{}", self.secret.expose()).into_bytes();
        let signature = scope.split('/').chain([signed.as_str()]).fold(first_key, |key, text| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
        });
        let authorization = format!(
            "{ALGORITHM} Credential={}/{scope}, SignedHeaders={names}, Signature={}",
            self.id,
            hex::encode(signature)
        );
        let token = self.session_token.clone().map(|token| ("x-amz-security-token", token));
        let added =
            [("x-amz-date", Secret::new(time)), ("authorization", Secret::new(authorization))];
        for (name, value) in added.into_iter().chain(token) {
            request.headers_mut().insert(name, sensitive(&value).map_err(Error::internal)?);
        }
        Ok(())
    }
}

impl Signer for AccessKey {
    fn secrets(&self) -> Vec<&Secret> {
        [&self.secret].into_iter().chain(&self.session_token).collect()
    }

    fn sign(&self, request: &mut Request) -> Result<()> {
        self.sign_at(request, Timestamp::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_the_one_that_botocore_makes() {
        let origin = "https://bedrock-runtime.eu-west-3.amazonaws.com";
        let text = Secret::new("AKIDEXAMPLE:secret/key:token".into());
        let key = AccessKey::parse(Some(&text), &Address::parse(origin).unwrap(), "bedrock")
            .unwrap()
            .unwrap();
        let url = format!("{origin}/model/eu.claude-v1%3A0/invoke-with-response-stream");
        let mut request = Request::new(reqwest::Method::POST, url.parse().unwrap());
        *request.body_mut() = Some("{}".into());
        key.sign_at(&mut request, "2027-01-02T03:04:05Z".parse().unwrap()).unwrap();
        assert_eq!(
            request.headers()["authorization"],
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20270102/eu-west-3/bedrock/aws4_request, \
             SignedHeaders=host;x-amz-date;x-amz-security-token, \
             Signature=47783bd0ba12938487c789d31900bddff3e589b0dc6061ea4990f07dd0ca851d"
        );
    }
}
