//! The output columns of a `SELECT`: expressions, `*` with its options, and `COLUMNS(..)`.

use polars::prelude::DataType;
use sqlparser::ast::{
    self, Expr, Ident, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use super::expressions::Clause;
use super::names::{Candidate, distinct};
use super::scope::{Column, is_same_name, missing, named};
use super::{At, excerpt, unsupported};
use crate::error::{Result, error};
use crate::expression::functions::like_as_regex;
use crate::sql::scalar::Scalar;

/// An expression with `COLUMNS(..)` is bound once for each column.
pub struct Expansion {
    at: usize,
    /// The columns' names, once the call has been met.
    names: Vec<String>,
}

fn pattern(text: &str) -> Result<regex::Regex> {
    regex::Regex::new(text).map_err(|cause| error!(Query, "{cause}"))
}

impl Clause<'_> {
    /// The value of `expr`, or one for each column of a `COLUMNS(..)` in it, with that column's name.
    pub fn expanded(&mut self, expr: &Expr) -> Result<Vec<(Option<String>, Scalar)>> {
        if self.expansion.is_some() {
            return Ok(vec![(None, self.scalar(expr)?)]);
        }
        let mut values = Vec::new();
        loop {
            self.expansion = Some(Expansion { at: values.len(), names: Vec::new() });
            let value = self.scalar(expr);
            let names = self.expansion.take().map(|expansion| expansion.names).unwrap_or_default();
            values.push((names.get(values.len()).cloned(), value?));
            if values.len() >= names.len() {
                return Ok(values);
            }
        }
    }

    pub fn expanded_column(&mut self, arguments: &[&Expr]) -> Result<Scalar> {
        let written = self.scalars(arguments.iter().copied())?;
        let wanted = match &written[..] {
            [] => pattern("")?,
            [text] if let Some(text) = text.as_constant().and_then(|text| text.str().ok()?.get(0)) => {
                pattern(text)?
            }
            _ => fail!("`COLUMNS` takes `*` or a regular expression"),
        };
        let mut columns = star_names(self.scope.visible());
        columns.retain(|(name, _)| wanted.is_match(name));
        let names: Vec<String> = columns.iter().map(|(name, _)| name.clone()).collect();
        match &mut self.expansion {
            _ if names.is_empty() => fail!("`COLUMNS` matches no column"),
            Some(expansion) if expansion.names.is_empty() || expansion.names == names => {
                expansion.names = names;
                Ok(columns[expansion.at].1.value.clone())
            }
            _ if names.len() == 1 => Ok(columns[0].1.value.clone()),
            _ => fail!("`COLUMNS` goes in an output column or a condition, which has one pattern"),
        }
    }

    pub fn outputs(&mut self, select: &ast::Select) -> Result<Vec<(String, Scalar)>> {
        let mut all = Vec::new();
        if select.projection.is_empty() && select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            all = self.star(star_names(self.scope.visible()), &WildcardAdditionalOptions::default())?;
        }
        for item in &select.projection {
            all.extend(self.item(item).at(item)?);
        }
        if all.is_empty() {
            fail!("a `SELECT` needs at least one column");
        }
        Ok(distinct(all))
    }

    fn item(&mut self, item: &SelectItem) -> Result<Vec<Candidate>> {
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, None),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(&alias.value)),
            SelectItem::Wildcard(options) => return self.star(star_names(self.scope.visible()), options),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(path), options) => {
                let path: Vec<Ident> = path.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
                return self.qualified_star(path, options);
            }
            other => return Err(unsupported(excerpt(other))),
        };
        let mut candidates = Vec::new();
        for (column, value) in self.expanded(expr)? {
            self.aliases.extend(alias.map(|alias| (alias.clone(), value.clone())));
            let name = alias.cloned().or(column).unwrap_or_else(|| self.default_name(expr));
            let second = match expr {
                Expr::CompoundIdentifier(path) if alias.is_none() => {
                    Some(format!("{name}:{}", path[0].value))
                }
                _ => alias.is_none().then(|| expr.to_string()),
            };
            candidates.push(Candidate { name, second, is_from_star: false, value });
        }
        Ok(candidates)
    }

    fn qualified_star(
        &mut self,
        path: Vec<Ident>,
        options: &WildcardAdditionalOptions,
    ) -> Result<Vec<Candidate>> {
        if let [table] = &path[..] {
            let columns = self.scope.of_table(&table.value);
            if !columns.is_empty() {
                return self.star(star_names(columns), options);
            }
            self.scope.resolve(&path).map_err(|_| self.scope.missing_table(&table.value))?;
        }
        let value = self.scalar(&Expr::CompoundIdentifier(path))?;
        let DataType::Struct(fields) = value.dtype() else { fail!("`.*` goes after a table or a struct") };
        let field = |name: &str| {
            Ok(Column::new(name, Scalar::call("struct_extract", [value.clone(), Scalar::text(name)])?))
        };
        let fields = fields.iter().map(|own| field(&own.name)).collect::<Result<Vec<_>>>()?;
        self.star(star_names(&fields), options)
    }

    fn star(
        &mut self,
        mut columns: Vec<(String, Column)>,
        options: &WildcardAdditionalOptions,
    ) -> Result<Vec<Candidate>> {
        let WildcardAdditionalOptions {
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
            wildcard_token: _,
        } = options;
        super::refuse_any([(opt_alias.is_some(), "* AS")])?;
        let path = |name: &ast::ObjectName| {
            name.0.iter().filter_map(|part| part.as_ident().cloned()).collect::<Vec<_>>()
        };
        let mut excluded: Vec<Vec<Ident>> = match opt_exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => vec![path(name)],
            Some(ast::ExcludeSelectItem::Multiple(names)) => names.iter().map(path).collect(),
            None => Vec::new(),
        };
        let excepted = opt_except
            .iter()
            .flat_map(|names| [&names.first_element].into_iter().chain(&names.additional_elements));
        excluded.extend(excepted.map(|name| vec![name.clone()]));
        let places = |columns: &[(String, Column)], path: &[Ident]| {
            let [table @ .., name] = path else { fail!("a name is missing") };
            let is_in_table = |column: &Column| {
                table
                    .iter()
                    .all(|table| column.table.as_ref().is_some_and(|own| is_same_name(own, &table.value)))
            };
            let candidates = columns.iter().enumerate().filter(|(_, (_, column))| is_in_table(column));
            let mut found = named(candidates.clone(), &name.value, |(_, (_, column))| &column.name);
            found.extend(
                candidates.filter(|(_, (shown, column))| *shown == name.value && *shown != column.name),
            );
            if found.is_empty() {
                return Err(missing(&name.value, columns.iter().map(|(_, column)| column))).at(name);
            }
            Ok(found.into_iter().map(|(at, _)| at).collect::<Vec<_>>())
        };
        let gone = excluded.iter().map(|path| places(&columns, path)).collect::<Result<Vec<_>>>()?.concat();
        for replacement in opt_replace.iter().flat_map(|replace| &replace.items) {
            let at = places(&columns, std::slice::from_ref(&replacement.column_name))?[0];
            columns[at].1.value = self.scalar(&replacement.expr)?;
        }
        let renames = match opt_rename {
            Some(ast::RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(ast::RenameSelectItem::Multiple(all)) => all,
            None => &[],
        };
        let renamed = renames
            .iter()
            .map(|rename| Ok(places(&columns, std::slice::from_ref(&rename.ident))?[0]))
            .collect::<Result<Vec<_>>>()?;
        let like = opt_ilike
            .as_ref()
            .map(|like| pattern(&format!("(?i){}", like_as_regex(&like.pattern, None)?)))
            .transpose()?;
        let kept = columns.into_iter().enumerate().filter(|(at, (name, _))| {
            !gone.contains(at) && like.as_ref().is_none_or(|like| like.is_match(name))
        });
        let candidate = |(at, (name, column)): (usize, (String, Column))| Candidate {
            name: renamed
                .iter()
                .position(|own| *own == at)
                .map_or(name, |which| renames[which].alias.value.clone()),
            second: column.qualified_name(),
            is_from_star: true,
            value: column.value,
        };
        Ok(kept.map(candidate).collect())
    }
}

/// A column whose name an earlier one has is known by its table too.
fn star_names<'c>(columns: impl IntoIterator<Item = &'c Column>) -> Vec<(String, Column)> {
    let mut seen = std::collections::HashSet::new();
    let name = |column: &'c Column| {
        let second = column.qualified_name().filter(|_| !seen.insert(&column.name));
        seen.insert(&column.name);
        (second.unwrap_or_else(|| column.name.clone()), column.clone())
    };
    columns.into_iter().map(name).collect()
}
