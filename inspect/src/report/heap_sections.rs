//! The parts of the page that a heap dump is enough for.

use maud::{Markup, html};

use super::page::{Section, bar, class_name, table};
use super::{Heap, Holder, Loaders, ThreadUse};
use crate::wording::{count, counted, share, size};

/// The tree starts unfolded down to the holders of this share of the heap.
const UNFOLDED_SHARE: f64 = 0.2;

pub fn holders(heap: &Heap) -> Section {
    let body = html! {
        p.note { "Each entry alone keeps alive what is below it, and the size is what would be freed with it. Siblings of one class are shown as one." }
        div.tree.card { @for holder in &heap.dominators { (self::holder(holder, heap.reachable.bytes)) } }
    };
    Section { id: "holders", title: "Dominators", body }
}

fn holder(holder: &Holder, whole: u64) -> Markup {
    let row = html! {
        span.name {
            @if holder.objects > 1 { span.times { (count(holder.objects)) " ×" } " " }
            (class_name(&holder.class))
            @if let Some(reference) = &holder.reference { " " span.note { (reference) } }
        }
        (bar(holder.retained, whole))
    };
    html! {
        @if holder.children.is_empty() {
            div.row { (row) }
        } @else {
            details open[share(holder.retained, whole) >= UNFOLDED_SHARE] {
                summary.row { (row) }
                div.below { @for child in &holder.children { (self::holder(child, whole)) } }
            }
        }
    }
}

pub fn classes(heap: &Heap) -> Section {
    let rows = heap.classes.iter().map(|class| {
        html! {
            td { (class_name(&class.name)) }
            td { (count(class.own.objects)) }
            td { (bar(class.own.bytes, heap.reachable.bytes)) }
            td { (bar(class.retained, heap.reachable.bytes)) }
        }
    });
    let body = html! {
        p.note { "Sizes are for headers of " (heap.layout.header) " bytes and references of " (heap.layout.reference) ". What one class retains may be retained by another too." }
        (table(&["Class", "Objects", "Own size", "Retained"], rows))
    };
    Section { id: "classes", title: "Classes", body }
}

pub fn loaders(heap: &Heap) -> Section {
    let has_metaspace = heap.loaders.iter().any(|row| row.metaspace.is_some());
    let rows = heap.loaders.iter().map(|row| {
        html! {
            td.nested style={ "--depth:" (row.depth) } { (loader_name(row)) }
            td { (count(row.classes)) }
            td { (bar(row.instances.bytes, heap.reachable.bytes)) }
            @if let Some(bytes) = row.metaspace { td { (size(bytes)) } }
        }
    });
    let headings = ["Loader", "Classes", "Their instances", "Metaspace"];
    Section {
        id: "loaders",
        title: "Loaders",
        body: table(&headings[..3 + usize::from(has_metaspace)], rows),
    }
}

fn loader_name(row: &Loaders) -> Markup {
    html! {
        @if row.count > 1 { span.times { (count(row.count)) " ×" } " " }
        @if let Some(name) = &row.name { strong { (name) } " " }
        @match &row.class { Some(class) => (class_name(class)), None => strong { "bootstrap" } }
        @if row.closed > 0 { " " span.tag { @if row.count > 1 { (count(row.closed)) " " } "closed" } }
    }
}

pub fn threads(heap: &Heap) -> Section {
    let body = html! {
        @if heap.thread_count > heap.threads.len() {
            p.note { "These " (heap.threads.len()) " retain the most, of " (count(heap.thread_count as u64)) "." }
        }
        div.tree.card { @for (rank, thread) in heap.threads.iter().enumerate() { (self::thread(thread, rank == 0, heap.reachable.bytes)) } }
    };
    Section { id: "threads", title: "Threads", body }
}

fn thread(thread: &ThreadUse, is_open: bool, whole: u64) -> Markup {
    html! {
        details open[is_open] {
            summary.row {
                span.name { strong { (thread.name) } @if let Some(state) = thread.state { " " span.tag { (state) } } }
                (bar(thread.retained, whole))
            }
            div.below {
                @for frame in &thread.frames {
                    div.row { span.name { code { (frame.frame) } } @if frame.retained > 0 { (bar(frame.retained, whole)) } }
                }
                @if thread.depth > thread.frames.len() || thread.depth == 0 {
                    div.row.note { @if thread.depth == 0 { "No Java frames" } @else { (counted((thread.depth - thread.frames.len()) as u64, "older frame")) } }
                }
            }
        }
    }
}
