//! Is an MCP server to an agent's CLI, with the tools and the results that the library gives.

use std::io;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use skillgauge::internal::process::translator::{Answer, Question, ToolDescription};
use tokio::sync::Mutex;

use crate::link::Link;

pub async fn answer_client(link: Link) -> io::Result<()> {
    let toolbox = Toolbox { link: Mutex::new(link) };
    let running = toolbox.serve((tokio::io::stdin(), tokio::io::stdout())).await.map_err(io::Error::other)?;
    running.waiting().await?;
    Ok(())
}

struct Toolbox {
    link: Mutex<Link>,
}

impl Toolbox {
    async fn ask(&self, question: Question) -> io::Result<Answer> {
        let mut link = self.link.lock().await;
        link.send(&question).await?;
        link.receive().await
    }
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let Ok(Answer::Tools(tools)) = self.ask(Question::ListTools).await else { return Err(not_answering()) };
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(as_tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = Question::Call { tool: request.name.into_owned(), arguments: request.arguments.unwrap_or_default() };
        let Ok(Answer::Called(outcome)) = self.ask(call).await else { return Err(not_answering()) };
        let content = vec![ContentBlock::text(outcome.text)];
        let result = if outcome.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
        Ok(CallToolResponse::Complete(result))
    }
}

fn as_tool(tool: ToolDescription) -> Tool {
    Tool::new(tool.name, tool.description, tool.input_schema.as_object().cloned().unwrap_or_default())
}

fn not_answering() -> ErrorData {
    ErrorData::internal_error("the server is not answering", None)
}
