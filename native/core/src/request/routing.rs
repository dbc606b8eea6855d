//! Which part of an App Engine app gets a task.

use super::fault::Fault;
use crate::text::quoted;
use crate::wire::{Field, TaskRecord};

/// An empty part is left to App Engine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Routing<'a> {
    pub service: &'a str,
    pub version: &'a str,
    pub instance: &'a str,
}

impl<'a> Routing<'a> {
    pub fn of(row: &'a TaskRecord, fixed: &'a TaskRecord) -> Self {
        let part = |row: &'a Option<String>, fixed: &'a Option<String>| {
            row.as_deref().or(fixed.as_deref()).map_or("", str::trim)
        };
        Self {
            service: part(&row.service, &fixed.service),
            version: part(&row.version, &fixed.version),
            instance: part(&row.instance, &fixed.instance),
        }
    }

    pub fn check_ids(&self, app_engine: bool) -> Result<(), Fault> {
        let parts = [
            (Field::Service, self.service),
            (Field::Version, self.version),
            (Field::Instance, self.instance),
        ];
        for (field, id) in parts.into_iter().filter(|(_, id)| !id.is_empty()) {
            if !app_engine {
                return Err(Fault::new(field, "only an App Engine task has routing; remove it"));
            }
            if id.len() > 100 || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            {
                let rule = "is no App Engine id; use up to 100 letters, digits or hyphens";
                return Err(Fault::new(field, format!("{} {rule}", quoted(id))));
            }
        }
        Ok(())
    }

    pub fn check_instance(&self) -> Result<(), Fault> {
        if !self.instance.is_empty() && self.service.is_empty() && self.version.is_empty() {
            return Err(Fault::new(
                Field::Instance,
                "an instance needs a service or a version too",
            ));
        }
        Ok(())
    }
}
