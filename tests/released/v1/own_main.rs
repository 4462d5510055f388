//! A program with its own `main` and allocator. It also makes the clients that read the environment.
// A later lint or deprecation could not be mended here.
#![allow(deprecated, clippy::all)]

use std::process::ExitCode;

use lakeform::PlatformOptions;
use lakeform::prelude::*;

#[global_allocator]
static ALLOCATOR: std::alloc::System = std::alloc::System;

#[transform_df(orders = Input("shop.orders"), scaled = Output("shop.scaled"))]
fn scale(ctx: TransformContext, orders: LazyFrame) -> Result<LazyFrame> {
    let factor = ctx.parameter::<Option<i64>>("factor")?.unwrap_or(1);
    Ok(orders.select([col("amount").sum() * lit(factor)]))
}

/// `options` are `name=value` words.
fn connect(options: &[String]) -> Result<Client> {
    let set = |options: PlatformOptions, word: &String| match word.split_once('=') {
        Some(("base_url", url)) => options.base_url(url),
        Some(("user_token", token)) => options.user_token(token),
        Some(("api_key", key)) => options.api_key(key),
        Some(("oauth_secret", secret)) => options.oauth_client("robot", secret),
        Some(("token_url", url)) => options.token_url(url),
        Some(("profile", name)) => options.profile(name),
        Some(("environment", name)) => options.environment(name),
        Some(("create_outputs", create)) => options.create_outputs(create == "true"),
        _ => panic!("`{word}` is no option"),
    };
    Client::platform_with(options.iter().fold(PlatformOptions::new(), set))
}

fn scaled(client: Result<Client>) -> Result<Option<i64>> {
    let client = client?;
    scale::run(&client)?;
    Ok(client.read("shop.scaled")?.column("amount")?.i64()?.get(0))
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let client = match words.first().map(String::as_str) {
        Some("with-local") => Client::local(&words[1]),
        Some("with-platform") => Client::platform(),
        Some("with-options") => connect(&words[1..]),
        _ => return lakeform::run(),
    };
    match scaled(client) {
        Ok(amount) => print!("{}", amount.unwrap_or_default()),
        Err(error) => print!("{:?}", error.kind()),
    }
    ExitCode::SUCCESS
}
