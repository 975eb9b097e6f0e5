//! End-to-end tests of the real binary, each in a scratch folder of its own.
//!
//! Those that need something from outside the repository are ignored by default; `.ci/run` runs them too.

mod auth;
mod calendar;
mod cases;
mod connector;
mod crashes;
mod discord;
mod documents;
mod frozen;
mod gdrive;
mod github;
mod gmail;
mod guards;
mod jsonl;
mod kakao;
mod leaks;
mod librarian;
mod lookups;
mod main_job;
mod manual;
mod mcp;
mod network;
mod notion;
mod programs;
mod promises;
mod recipes;
mod schedule;
mod semantic;
mod serve;
mod setup;
mod slack;
mod store;
mod support;
mod team;
mod web;
