//! What `add` asks on a terminal.

use autorag_engine::{
    Engine,
    setup::{FieldKind, Source},
};

use crate::{
    output::{self, DIM, Failure, printable},
    prompt,
};

pub(super) fn what_add_takes(engine: &Engine) -> String {
    let services = engine.builtins().manifests().filter(|it| it.needs.credentials.len() + it.needs.commands.len() > 0);
    let names: Vec<&str> = services.map(|manifest| manifest.name.as_str()).collect();
    format!("a path, a link, a mail address, an rclone remote or a service ({})", names.join(", "))
}

/// Offers what lies in the usual places, and answers with arguments for `add`.
pub(super) fn choose_sources(engine: &Engine) -> Result<Vec<String>, Failure> {
    let found = engine.suggestions();
    let mut advice = format!("Type {}.", what_add_takes(engine));
    if !found.is_empty() {
        output::note("Found on this machine:");
        prompt::menu(found.iter().map(|suggestion| format!("{}  ({})", suggestion.path, suggestion.kind)));
        advice = advice.replacen("Type", "Type some of these numbers, `all`, or", 1);
    }
    output::note(advice);
    let answer = prompt::line("What should be added?")?;
    if answer.is_empty() {
        return Err(Failure::Usage("nothing was chosen, and nothing was changed".to_owned()));
    }
    if answer == "all" {
        return Ok(found.into_iter().map(|suggestion| suggestion.path).collect());
    }
    let numbered = |word: &str| Some(found.get(word.parse::<usize>().ok()?.checked_sub(1)?)?.path.clone());
    let chosen: Option<Vec<String>> = answer.split([' ', ',']).filter(|word| !word.is_empty()).map(numbered).collect();
    Ok(chosen.unwrap_or_else(|| vec![prompt::unquoted(&answer)]))
}

/// Asks for what a source lacks. An answer may decide what is asked next, as a mail address does.
pub(super) fn fill_in(engine: &Engine, source: &mut Source) -> Result<(), Failure> {
    let form = engine.form(source)?;
    if form.method.is_none() && form.methods.len() > 1 {
        engine
            .choose_method(source, prompt::choice(&format!("How should {} be read?", source.skill), &form.methods)?)?;
    }
    let (mut form, mut asked) = (engine.form(source)?, Vec::new());
    let mut help = Some(form.help.clone()).filter(|help| !help.is_empty());
    while let Some(field) = form.fields.iter().find(|it| it.is_asked && !it.is_set && !asked.contains(&it.key)) {
        help.take().into_iter().for_each(|help| output::note(printable(&help)));
        let options =
            if field.options.is_empty() { String::new() } else { format!(" One of: {}.", field.options.join(", ")) };
        output::note(format_args!("{DIM}{}{DIM:#}", printable(&format!("{}{options}", field.help))));
        let question = format!("{}{}:", field.key, if field.is_required { "" } else { " (optional)" });
        let answer = match field.kind {
            FieldKind::Secret => prompt::secret(&question)?,
            _ => prompt::unquoted(&prompt::line(&question)?),
        };
        asked.push(field.key.clone());
        if !answer.is_empty() {
            engine.answer(source, &field.key, answer.into())?;
        } else if field.is_required {
            return Err(Failure::Usage(format!("{} needs `{}`; nothing was changed", source.skill, field.key)));
        }
        form = engine.form(source)?;
    }
    Ok(())
}
