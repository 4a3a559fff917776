//! The parts of the page that come from the record of a run.

use maud::{Markup, html};

use super::page::{Section, bar, class_name, table};
use super::{Run, Site};
use crate::wording::{count, counted, duration, percent, size};

pub fn timeline(run: &Run) -> Section {
    let causes = run.causes.iter().map(|total| {
        html! {
            td { strong { (total.kind) } " " (total.cause) }
            td { (count(total.count)) }
            td { (duration(total.pauses)) }
            td { (duration(total.longest_pause)) }
            td { (size(total.freed)) }
        }
    });
    let body = html! {
        div.card id="charts" data-timeline=(serde_json::to_string(&run.timeline).unwrap_or_default()) {
            h3 { "Heap in use" }
            div id="heap-chart" role="img" aria-label="The use of each space over time. The tables below have the figures." {}
            @if !run.causes.is_empty() {
                h3 { "Pauses" }
                div id="pause-chart" role="img" aria-label="The length of pauses over time." {}
            }
        }
        @if run.causes.is_empty() {
            p.note { "No collection ran while the program was recorded." }
        } @else {
            (table(&["Collection", "Count", "Paused", "Longest", "Freed"], causes))
            details.fold { summary { "Each collection" } (collections(run)) }
        }
        @if !run.survivor_ages.is_empty() { details.fold { summary { "The ages of survivors" } (ages(&run.survivor_ages)) } }
    };
    Section { id: "timeline", title: "Over time", body }
}

fn collections(run: &Run) -> Markup {
    let rows = run.collections.iter().map(|collection| {
        html! {
            td { span.note { "#" (collection.id) " " } strong { (collection.kind) } " " (collection.cause) }
            td { (duration(collection.time)) }
            td { (duration(collection.pause)) }
            td { (size(collection.freed)) }
            td { (size(collection.promoted)) }
            td { (size(collection.left)) }
        }
    });
    html! {
        @if run.collection_count() > run.collections.len() as u64 {
            p.note { "These are the first and the latest of " (counted(run.collection_count(), "collection")) "." }
        }
        (table(&["Collection", "At", "Pause", "Freed", "Promoted", "Left"], rows))
    }
}

fn ages(ages: &[u64]) -> Markup {
    let largest = ages.iter().copied().max().unwrap_or(0);
    let rows = ages
        .iter()
        .zip(1..)
        .map(|(&bytes, age)| html! { td { (counted(age, "collection")) } td { (bar(bytes, largest)) } });
    table(&["Survived", "Mean size after a young collection"], rows)
}

pub fn resident(run: &Run) -> Section {
    let whole = run.resident.iter().map(|area| area.bytes).sum();
    let areas = || {
        run.resident.iter().enumerate().map(|(index, area)| (format!("--colour:var(--series-{index})"), area))
    };
    let body = html! {
        div.card {
            div.stack aria-hidden="true" {
                @for (colour, area) in areas().filter(|(_, area)| area.bytes > 0) {
                    span style={ (colour) ";flex-grow:" (area.bytes) } title=(area.name) {}
                }
            }
            dl.areas {
                @for (colour, area) in areas() {
                    div style=(colour) { dt { (area.name) } dd { (size(area.bytes)) span.note { (percent(area.bytes, whole)) } } }
                }
            }
        }
    };
    Section { id: "resident", title: "Resident memory", body }
}

pub fn allocation(run: &Run) -> Section {
    let rows = run
        .allocation_sites
        .iter()
        .map(|site| html! { td { (self::site(site)) } td { (bar(site.bytes, run.allocated)) } });
    let body = html! {
        p.note { "Estimated from samples of the " (size(run.allocated)) " that were allocated, whether or not they are still alive." }
        @if !run.allocation_sites.is_empty() { (table(&["Class and place", "Allocated"], rows)) }
    };
    Section { id: "allocation", title: "Allocation", body }
}

fn site(site: &Site) -> Markup {
    html! {
        (class_name(&site.class))
        @if let [first, .., _] = &site.frames[..] { code.frame { "at " (first) } }
        @if let Some(last) = site.frames.last() { code.frame { @if site.frames.len() > 1 { "for " } @else { "at " } (last) } }
    }
}
