//! One part of a checkpoint in a ConfigMap. The exporter makes these itself, so Helm and Argo CD leave them alone.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::{Method, StatusCode};
use serde_json::{Value, json};

use super::store::{Stored, Version};
use crate::client::{Api, ApiError};

const KEY: &str = "checkpoint";
const SET_ASIDE_KEY: &str = "set-aside";
/// Kubernetes' limit on a ConfigMap's data is 1 MiB.
pub(super) const MAX_BYTES: usize = 1000 << 10;
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

pub(super) struct ConfigMap<'a> {
    pub api: &'a Api,
    pub namespace: &'a str,
    pub name: String,
}

impl ConfigMap<'_> {
    fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/configmaps/{}", self.namespace, self.name)
    }

    pub async fn read(&self) -> Result<Stored, ApiError> {
        let object: Value = match self.api.get_json(&self.path()).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(Stored::default()),
            answer => answer?,
        };
        let bytes = object["binaryData"][KEY].as_str().map(|text| BASE64_STANDARD.decode(text)).transpose();
        Ok(Stored { bytes: bytes.or(Err(ApiError::Malformed))?, version: version(&object) })
    }

    /// Returns the new version, or nothing if the ConfigMap is no longer the one that was read.
    pub async fn write(&self, bytes: &[u8], expected: &Version) -> Result<Option<Version>, ApiError> {
        if expected.is_none() {
            return self.create_empty().await.map(|()| None);
        }
        let encoded = BASE64_STANDARD.encode(bytes);
        let written = match self.patch(json!({ KEY: encoded }), expected).await {
            // Too large, together with what was set aside.
            Err(error) if error.is(StatusCode::UNPROCESSABLE_ENTITY) => {
                self.patch(json!({ KEY: encoded, SET_ASIDE_KEY: null }), expected).await
            }
            written => written,
        };
        match written {
            Err(error) if error.is(StatusCode::CONFLICT) || error.is(StatusCode::NOT_FOUND) => Ok(None),
            written => written.map(Some),
        }
    }

    pub async fn set_aside(&self, bytes: &[u8], expected: &Version) -> Result<(), ApiError> {
        self.patch(json!({ KEY: null, SET_ASIDE_KEY: BASE64_STANDARD.encode(bytes) }), expected).await.map(drop)
    }

    /// RBAC can limit a create to given names only if it is an apply. Leaving out the data keeps another replica's.
    async fn create_empty(&self) -> Result<(), ApiError> {
        let labels = json!({ "app.kubernetes.io/managed-by": "cronjob-exporter" });
        let object =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": self.name, "labels": labels } });
        let path = format!("{}?fieldManager=cronjob-exporter", self.path());
        self.api
            .send_json::<Value>(Method::PATCH, &path, "application/apply-patch+yaml", METADATA_ONLY, &object)
            .await
            .map(drop)
    }

    /// The `resourceVersion` makes it a compare-and-swap.
    async fn patch(&self, data: Value, expected: &Version) -> Result<Version, ApiError> {
        let patch = json!({ "metadata": { "resourceVersion": expected }, "binaryData": data });
        let object = self
            .api
            .send_json(Method::PATCH, &self.path(), "application/merge-patch+json", METADATA_ONLY, &patch)
            .await?;
        Ok(version(&object))
    }
}

fn version(object: &Value) -> Version {
    object["metadata"]["resourceVersion"].as_str().map(Into::into)
}
