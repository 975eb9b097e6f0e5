use autorag_engine::{PurgeOptions, model::text::counted};

use super::store::print;
use crate::{
    args::Global,
    output::{self, Outcome},
};

#[derive(clap::Args)]
pub struct Args {
    /// SKILL[/INSTANCE], a scope pattern, or the source of a search result
    target: String,
    /// Only the instance's partitions that its source no longer lists
    #[arg(long)]
    orphaned: bool,
    /// Only count the documents
    #[arg(long)]
    dry_run: bool,
    /// Purge nothing, and let the instance's purged documents back in at the next `refresh --force`
    #[arg(long, conflicts_with_all = ["orphaned", "dry_run"])]
    readmit: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        if self.readmit {
            return print(
                &engine.maintenance().readmit(&[self.target])?,
                "may come back, with `refresh --force`",
                global,
            );
        }
        let mut options = PurgeOptions::default();
        (options.target, options.orphaned, options.dry_run) = (self.target, self.orphaned, true);
        if self.dry_run || !self.yes {
            let plan = engine.maintenance().purge(&options)?;
            if self.dry_run || !plan.ok {
                return print(&plan, "would be purged", global);
            }
            let parts =
                plan.datasources.iter().map(|it| format!("{} of {}", counted(it.documents, "document"), it.key));
            let parts: Vec<String> = parts.collect();
            output::confirm(&format!("Delete {} for good?", parts.join(", ")))?;
        }
        options.dry_run = false;
        print(&engine.maintenance().purge(&options)?, "purged", global)
    }
}
