//! A ConfigMap for each part. The exporter makes these itself, so Helm and Argo CD leave them alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use hyper::{Method, StatusCode};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Conflict, Part};
use crate::client::{Api, ApiError};
use crate::model::Name;

const KEY: &str = "checkpoint";
const SET_ASIDE_KEY: &str = "set-aside";
/// Kubernetes' limit on a ConfigMap's data is 1 MiB.
pub(super) const MAX_BYTES: usize = 1000 << 10;
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

pub(super) struct ConfigMaps {
    api: Arc<Api>,
    name: Name,
    /// The `resourceVersion` that was last read or written, of those that exist.
    versions: Mutex<BTreeMap<Part, String>>,
}

/// A merge patch, in which a key with no value is removed. Its `resourceVersion` makes it a compare-and-swap.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch<'a> {
    metadata: ObjectMeta,
    binary_data: BTreeMap<&'a str, Option<&'a ByteString>>,
}

#[derive(Deserialize)]
struct Written {
    metadata: ObjectMeta,
}

impl ConfigMaps {
    pub fn new(api: Arc<Api>, name: Name) -> Self {
        Self { api, name, versions: Mutex::default() }
    }

    pub fn max_bytes(&self) -> usize {
        MAX_BYTES
    }

    pub fn describe(&self, part: Part) -> String {
        format!("ConfigMap {}/{}", self.name.namespace, self.name_of(part))
    }

    pub async fn read(&self, part: Part) -> Result<Option<Vec<u8>>> {
        let (version, bytes) = self.get(part).await?;
        self.remember(part, version);
        Ok(bytes.map(|bytes| bytes.0))
    }

    pub async fn write(&self, part: Part, bytes: Vec<u8>) -> Result<()> {
        if self.version(part).is_none() {
            self.create_empty(part).await?;
            if self.read(part).await?.is_some() {
                return Err(Conflict.into());
            }
        }
        let bytes = ByteString(bytes);
        let written = match self.patch(part, &[(KEY, Some(&bytes))]).await {
            // Too large, together with what was set aside.
            Err(error) if error.is(StatusCode::UNPROCESSABLE_ENTITY) => {
                self.patch(part, &[(KEY, Some(&bytes)), (SET_ASIDE_KEY, None)]).await
            }
            written => written,
        };
        written.map_err(|error| if has_changed(&error) { Conflict.into() } else { error.into() })
    }

    pub async fn set_aside(&self, part: Part) -> Result<()> {
        let (_, Some(bytes)) = self.get(part).await? else { return Ok(()) };
        match self.patch(part, &[(KEY, None), (SET_ASIDE_KEY, Some(&bytes))]).await {
            Err(error) if !has_changed(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn get(&self, part: Part) -> Result<(Option<String>, Option<ByteString>), ApiError> {
        match self.api.get_json::<ConfigMap>(&self.path(part)).await {
            Ok(object) => Ok((object.metadata.resource_version, object.binary_data.unwrap_or_default().remove(KEY))),
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok((None, None)),
            Err(error) => Err(error),
        }
    }

    /// RBAC can limit a create to given names only if it is an apply. Leaving out the data keeps another replica's.
    async fn create_empty(&self, part: Part) -> Result<(), ApiError> {
        let labels = [("app.kubernetes.io/managed-by".into(), "cronjob-exporter".into())];
        let metadata = ObjectMeta { name: Some(self.name_of(part)), labels: Some(labels.into()), ..Default::default() };
        let path = format!("{}?fieldManager=cronjob-exporter", self.path(part));
        self.send(&path, "application/apply-patch+yaml", &ConfigMap { metadata, ..Default::default() }).await.map(drop)
    }

    async fn patch(&self, part: Part, data: &[(&str, Option<&ByteString>)]) -> Result<(), ApiError> {
        // With no version, the patch would apply to whatever is there.
        let gone = ApiError::status(StatusCode::NOT_FOUND);
        let metadata = ObjectMeta { resource_version: Some(self.version(part).ok_or(gone)?), ..Default::default() };
        let patch = Patch { metadata, binary_data: data.iter().copied().collect() };
        let written = self.send(&self.path(part), "application/merge-patch+json", &patch).await?;
        self.remember(part, written.metadata.resource_version);
        Ok(())
    }

    async fn send(&self, path: &str, content_type: &str, body: &impl Serialize) -> Result<Written, ApiError> {
        self.api.send_json(Method::PATCH, path, content_type, METADATA_ONLY, body).await
    }

    fn version(&self, part: Part) -> Option<String> {
        self.versions.lock().get(&part).cloned()
    }

    fn remember(&self, part: Part, version: Option<String>) {
        match version {
            Some(version) => self.versions.lock().insert(part, version),
            None => self.versions.lock().remove(&part),
        };
    }

    fn name_of(&self, part: Part) -> String {
        match part {
            Part::Bucket(bucket) => format!("{}-{bucket}", self.name.name),
            Part::Head => self.name.name.to_string(),
        }
    }

    fn path(&self, part: Part) -> String {
        format!("/api/v1/namespaces/{}/configmaps/{}", self.name.namespace, self.name_of(part))
    }
}

fn has_changed(error: &ApiError) -> bool {
    error.is(StatusCode::CONFLICT) || error.is(StatusCode::NOT_FOUND)
}
