//! Every known way in which a turn ends, for all protocols and CLIs. The first row that fits decides, and an ending
//! that fits none is a fault.

use std::ops::RangeInclusive;

use super::Meaning::{self, Fatal, Fault, Finished, Limit, ModelError, Passing, Paused, Refused, TooBusy};
use Sign::{BadRequest, Code, Finish, Status, Words};

/// Names are in lower case, with `_` for `-`. Phrases are in lower case too, and match only as whole words.
pub enum Sign {
    /// Why a reply, or a CLI's whole run, ended.
    Finish(&'static [&'static str]),
    /// An error's code, type or name.
    Code(&'static [&'static str]),
    /// An HTTP status.
    Status(&'static [RangeInclusive<u16>]),
    /// A phrase in an error's message.
    Words(&'static [&'static str]),
    /// The same, but only with the status 400 or 422.
    BadRequest(&'static [&'static str]),
}

const CONTEXT: Meaning = Limit("context");
const OUTPUT_TOKENS: Meaning = Limit("output-tokens");
const TURNS: Meaning = Limit("turns");
const LOOP: Meaning = Limit("loop");

const BAD_KEY: Meaning = Fatal("check the key and what it may use");
const NO_CREDIT: Meaning = Fatal("add credit, raise the quota, or wait until it is renewed");
const BAD_MODEL: Meaning = Fatal("check the model's name");
const BAD_ADDRESS: Meaning = Fatal("check the model's name and --base-url");
const NO_WORKSPACE: Meaning = Fatal("name the workspace with --header 'anthropic-workspace-id: ID'");
const BAD_EFFORT: Meaning = Fatal("change or leave out --effort; a recent OpenAI model needs openai-responses:MODEL");
const BAD_TOKEN_FIELD: Meaning = Fatal("pass --token-field max_tokens, or lower --reply-tokens");
const OLD_TOKEN_FIELD: Meaning = Fatal("leave out --token-field");
const BAD_REPLY_LIMIT: Meaning = Fatal("lower --reply-tokens, or check --token-field");

#[rustfmt::skip]
pub const TABLE: &[(Meaning, Sign)] = &[
    // 0. Two passing throttles, OpenRouter's and DashScope's, whose fields say that the credit is spent.
    (TooBusy,       Words(&["in-flight requests", "token-limit"])),

    // 1. Fields that name the cause.
    (Refused,       Finish(&["content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content",
                             "spii", "image_safety", "sensitive", "guardrail_intervened", "content_filtered"])),
    (Refused,       Code(&["content_filter", "contentfiltererror", "content_policy_violation", "flagged_input",
                           "misalignment_policy_violation", "cyber_policy", "bio_policy", "data_inspection_failed"])),
    (ModelError,    Finish(&["malformed_function_call", "unexpected_tool_call", "invalid_tool_call",
                             "malformed_tool_use", "malformed_model_output"])),
    (ModelError,    Code(&["tool_use_failed", "output_parse_failed"])),
    (CONTEXT,       Finish(&["model_length", "model_context_window_exceeded", "max_messages", "prompt_too_long",
                             "blocking_limit"])),
    (CONTEXT,       Code(&["context_length_exceeded", "exceed_context_size_error", "request_too_large",
                           "context_window", "model_max_prompt_tokens_exceeded"])),
    (OUTPUT_TOKENS, Finish(&["length", "max_tokens", "max_output_tokens", "max_tokens_exceeded",
                             "reasoning_deadline_exceeded"])),
    (OUTPUT_TOKENS, Code(&["output_limit", "messageoutputlengtherror"])),
    (TURNS,         Finish(&["error_max_turns", "max_steps"])),
    (TURNS,         Code(&["fatalturnlimitederror"])),
    (NO_CREDIT,     Code(&["insufficient_quota", "credit_balance_exhausted", "billing_error", "billing_not_active",
                           "enforced_spend_limit_reached", "organization_spend_limit_exceeded",
                           "project_spend_limit_exceeded", "organization_usage_limit_exceeded", "usage_limit_exceeded",
                           "usage_limit_reached", "terminalquotaerror", "daily_quota", "budget_exceeded"])),
    (BAD_KEY,       Code(&["authentication_error", "authentication_failed", "invalid_api_key", "api_key_invalid",
                           "providerautherror", "fatalauthenticationerror"])),
    (BAD_MODEL,     Code(&["model_not_found", "modelnotfounderror", "providermodelnotfounderror"])),
    (TooBusy,       Code(&["rate_limit_exceeded", "slow_down", "overloaded_error", "capacity_exceeded"])),
    (Passing,       Finish(&["error", "abort", "aborted", "insufficient_system_resource", "network_error", "failed",
                             "cancelled", "queued", "in_progress", "schema_enforcement_failed", "other", "timeout"])),
    (Paused,        Finish(&["pause_turn"])),
    (Finished,      Finish(&["stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed", "tool_calls",
                             "tool_call", "tool_use", "function_call"])),

    // 2. Statuses that have one cause.
    (BAD_KEY,       Status(&[401..=401])),
    (NO_CREDIT,     Status(&[402..=402])),

    // 3. Statuses that have several, each after the words that tell its causes apart. Many a CLI gives only words.
    (ModelError,    Words(&["error parsing tool call", "failed to parse tool call arguments", "malformed function call",
                            "ended with unexpected tool call", "thoughts but no final response",
                            "model produced output that does not match", "failed to parse input at pos",
                            "model produced invalid sequence"])),
    (TooBusy,       Status(&[529..=529])),
    (Passing,       Status(&[408..=409, 500..=599])),

    (Fault,         Words(&["disk quota", "support image input"])),
    (TooBusy,       Words(&["per minute"])),
    (NO_CREDIT,     Words(&["quota exceeded.", "daily quota", "credit balance is too low", "spend limit", "usage limit",
                            "usage limits", "hit your limit", "5-hour limit", "session limit", "weekly limit",
                            "insufficient_quota"])),
    (TooBusy,       Status(&[429..=429])),
    (TooBusy,       Code(&["rate_limit_error", "rate_limit"])),

    (Refused,       Words(&["requires moderation", "content management policy", "content filtering policy",
                            "violating our usage policy", "violate our usage policy", "content exists risk",
                            "misalignment policy", "flagged for possible", "model response was blocked",
                            "violates usage guidelines", "limited access to this content",
                            "contentpolicyviolationerror"])),
    (BAD_KEY,       Words(&["unauthorized", "failed to authenticate", "authentication failed", "invalid api key",
                            "incorrect api key", "api key not valid", "api key expired", "run /login"])),
    (BAD_KEY,       Status(&[403..=403])),

    (BAD_MODEL,     Words(&["not a valid model", "issue with the selected model", "model not found"])),
    (BAD_ADDRESS,   Status(&[300..=399, 404..=404])),

    (CONTEXT,       Words(&["prompt is too long", "input is too long", "maximum context length", "context window",
                            "context size", "exceed context limit", "longer than the model's context length",
                            "exceeds the maximum number of tokens allowed", "maximum prompt length",
                            "longer than the maximum model length", "exceeds the context length",
                            "context length exceeded", "context_length_exceeded", "contextwindowexceedederror",
                            "context length is only", "context length of only", "exceeded model token limit",
                            "range of input length", "tokens + `max_new_tokens` must be",
                            "max_tokens must be at least 1"])),
    (OUTPUT_TOKENS, Words(&["output token maximum", "truncated because it exceeded the token limit"])),
    (TURNS,         Words(&["maximum session turns exceeded"])),
    (LOOP,          Words(&["loop detected"])),

    (NO_WORKSPACE,    BadRequest(&["anthropic-workspace-id"])),
    (BAD_EFFORT,      BadRequest(&["adaptive", "effort", "reasoning_effort", "reasoning.effort", "output_config",
                                   "output_config.effort", "does not support thinking"])),
    (OLD_TOKEN_FIELD, BadRequest(&["use 'max_completion_tokens' instead"])),
    (BAD_TOKEN_FIELD, BadRequest(&["max_completion_tokens"])),
    (BAD_REPLY_LIMIT, BadRequest(&["max_tokens", "max_output_tokens"])),

    // 4. A proxy's limit on bytes is not the model's, though OpenCode takes it for one.
    (Fault,         Status(&[413..=413])),
    (Fault,         Words(&["entity too large", "payload too large", "content too large"])),
    (CONTEXT,       Code(&["contextoverflowerror"])),

    // 5. Any other error that came in place of a reply.
    (TooBusy,       Words(&["overloaded"])),
    (Passing,       Status(&[200..=200])),
];
