//! Lists the members of a recipe's audiences. Whatever fails here admits nobody.

use std::{collections::HashSet, sync::Arc};

use autorag_recipe_format::{Audiences, Each, Job, Members};
use autorag_sdk::{Member, Membership, Result, report};

use crate::{
    jinja::Mode,
    paging::{each_page, page_of},
    scope::Scope,
    session::Session,
};

pub fn list(job: &Arc<Job>) -> Result<Membership> {
    let root = Session::start(job, None);
    root.check_login()?;
    let root = root.in_mode(Mode::Exact);
    let (mut membership, mut listed) = (Membership::default(), HashSet::new());
    for block in job.recipe.audiences.iter() {
        let mut add = |scope: &Scope, loops: &[String]| {
            let outcome = scope.each(Each { loops, ..block.each() }).and_then(|scopes| {
                scopes.iter().try_for_each(|scope| match scope.required(&block.id)? {
                    id if listed.insert(id.clone()) => membership.add_or_deny(id, members(scope, block), "members"),
                    _ => Ok(()),
                })
            });
            count_failure(outcome)
        };
        count_failure(match block.each().loops.split_first() {
            None => add(&root, &[]),
            // A page at a time, since this may be a list of all documents.
            Some((first, inner)) => each_page(|position| {
                let (scopes, next) = page_of(&root, first, position)?;
                scopes.iter().try_for_each(|scope| add(scope, inner)).map(|()| next)
            })
            .map(drop),
        })?;
    }
    Ok(membership)
}

fn count_failure(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if !error.stops_the_sync() => report::failed("audiences", &error.reason("members")),
        outcome => outcome?,
    }
    Ok(())
}

fn members(scope: &Scope, block: &Audiences) -> Result<Vec<Member>> {
    let mut all = Vec::new();
    for members in block.members.iter() {
        for scope in scope.each(members.each())? {
            all.extend(member(&scope, members)?);
        }
    }
    Ok(all)
}

fn member(scope: &Scope, members: &Members) -> Result<Vec<Member>> {
    let kinds = [
        (&members.address, Member::Address as fn(String) -> Member),
        (&members.account, Member::Account),
        (&members.group, Member::Group),
        (&members.domain, Member::Domain),
        (&members.audience, Member::Audience),
    ];
    let mut all = Vec::from_iter(members.everyone.then_some(Member::Everyone));
    for (template, kind) in kinds {
        all.extend(scope.text(template)?.map(kind));
    }
    Ok(all)
}
