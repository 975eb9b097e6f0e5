//! Runs recipes. The host checks a recipe, grants what it needs, and passes it here as the config.

mod audiences;
mod delivery;
mod document;
mod jinja;
mod paging;
mod request;
mod scope;
mod session;
mod sync;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use autorag_recipe_format::Job;
use autorag_sdk::{Connector, Membership, Partition, Plan, Result, SyncRun, export_connector, report};
use serde::{Deserialize, Serialize};

use crate::{jinja::Mode, scope::Variables, session::Session};

/// The connector.
pub struct Interpreter;

/// What the plan tells a partition's sync.
#[derive(Default, Serialize, Deserialize)]
struct Listed {
    variables: Variables,
    version: Option<String>,
}

impl Connector for Interpreter {
    type Config = Arc<Job>;
    /// The host goes by the recipe's own.
    const MANIFEST: &str = r#"{"name": "recipe", "version": "0.1.0", "description": "Runs recipes.", "configSchema": {}, "content": {"cleanState": true}}"#;

    fn partitions(job: &Arc<Job>, known: &[String]) -> Result<Plan> {
        let root = Session::start(job, None);
        root.check_login()?;
        let Some(block) = &job.recipe.partitions else {
            let all = Partition::new("all").name(&job.recipe.name).data(&Listed::default())?;
            return Ok(Plan::new([all]).gone(known.iter().filter(|id| *id != "all")));
        };
        let mut plan = Plan::default();
        for scope in root.loops(block.each().loops)? {
            let exact = scope.in_mode(Mode::Exact);
            let id = exact.required(&block.id)?;
            if exact.holds(block.each().condition)? {
                let listed = Listed { version: scope.text(&block.version)?, variables: scope.variables().clone() };
                let name = scope.text(&block.name)?.unwrap_or_else(|| id.clone());
                plan.partitions.push(Partition::new(id).name(name).data(&listed)?);
            } else {
                plan.gone.push(id);
            }
        }
        // A page may repeat an item of the one before.
        let mut listed = std::collections::HashSet::new();
        plan.partitions.retain(|partition| listed.insert(partition.id.clone()));
        listed.extend(plan.gone.iter().cloned());
        plan.gone.retain(|id| known.contains(id));
        for id in known.iter().filter(|id| block.gone.is_some() && !listed.contains(*id)) {
            match root.with("id", id.into()).holds(block.gone.as_deref()) {
                Ok(is_gone) => plan.gone.extend(is_gone.then(|| id.clone())),
                Err(error) if error.stops_the_sync() => return Err(error),
                // The host reports the partition as orphaned.
                Err(error) => report::log(format_args!("{id}: {error}")),
            }
        }
        Ok(plan)
    }

    fn sync(job: &Arc<Job>, run: &mut SyncRun) -> Result<()> {
        sync::sync(job, run)
    }

    fn audiences(job: &Arc<Job>, _cursor: Option<&str>) -> Result<Membership> {
        audiences::list(job)
    }
}

export_connector!(Interpreter);
