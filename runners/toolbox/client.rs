//! Puts the library's questions to a toolbox's MCP server.

use std::io;

use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use rmcp::service::ClientInitializeError;
use rmcp::{ServiceError, ServiceExt};
use serde_json::{Value, json};
use skillgauge::internal::process::translator::{Answer, CallOutcome, Question, ToolDescription};

use crate::link::Link;

pub async fn ask_server(mut link: Link) -> io::Result<()> {
    let server = ().serve((tokio::io::stdin(), tokio::io::stdout())).await;
    loop {
        let question = link.receive().await?;
        let answer = match (&server, question) {
            // The library's own words for this are the names of its types.
            (Err(ClientInitializeError::TransportError { .. }), _) => Answer::Broken("it has exited".into()),
            (Err(error), _) => Answer::Broken(error.to_string()),
            (Ok(server), Question::ListTools) => match server.list_all_tools().await {
                Ok(tools) => Answer::Tools(tools.iter().map(describe).collect()),
                Err(error) => Answer::Broken(error.to_string()),
            },
            (Ok(server), Question::Call { tool, arguments }) => {
                match server.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)).await {
                    Ok(result) => Answer::Called(outcome(&result)),
                    // The server is sound, and has turned this call down.
                    Err(ServiceError::McpError(error)) => Answer::Called(CallOutcome::turned_down(&error.message)),
                    Err(error) => Answer::Broken(error.to_string()),
                }
            }
        };
        link.send(&answer).await?;
    }
}

fn describe(tool: &Tool) -> ToolDescription {
    ToolDescription {
        name: tool.name.to_string(),
        description: tool.description.as_deref().unwrap_or_default().to_owned(),
        input_schema: Value::Object((*tool.input_schema).clone()),
    }
}

/// A part that is not text is named, so that the agent knows that there was one.
fn outcome(result: &CallToolResult) -> CallOutcome {
    let mut texts = Vec::new();
    for part in &result.content {
        let part = json!(part);
        let text = [&part["text"], &part["resource"]["text"], &part["uri"]].into_iter().find_map(Value::as_str);
        texts.push(text.map_or_else(|| format!("[A part of the type {} is not shown.]", part["type"]), str::to_owned));
    }
    if texts.is_empty() {
        texts.extend(result.structured_content.as_ref().map(Value::to_string));
    }
    CallOutcome { text: texts.join("\n"), is_error: result.is_error.unwrap_or_default() }
}
