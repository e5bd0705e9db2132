//! Puts each kind of row into its tables.

use frametare_core::{Breakdown, Census, Frame, Loss, Metric, Row, Stream};
use rusqlite::params;

use super::{Writer, ns};
use crate::{StoreError, zones};

impl Writer {
    /// Adds a row. It is safe from a crash after the next [`Writer::commit`].
    pub fn write_row(&mut self, row: &Row) -> Result<(), StoreError> {
        let number = |number: &usize| *number as i64;
        match row {
            Row::Metric(id, metric) => self.write_metric(number(id), metric),
            // SQLite stores NaN as NULL.
            Row::Sample(metric, id, sample) => self.execute(
                "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    to_i64(*id),
                    number(metric),
                    ns(sample.arrived),
                    ns(sample.taken),
                    sample.epoch,
                    sample.subject,
                    sample.key,
                    sample.value,
                ),
            ),
            Row::Published(metric, published) => self.execute(
                "INSERT INTO published VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                params![
                    number(metric),
                    to_i64(published.slot),
                    to_i64(published.slots),
                    published.sample.map(to_i64),
                    published.value.ok(),
                    published.value.err().map(|missing| missing.name()),
                ],
            ),
            Row::Stream(id, stream) => self.write_stream(number(id), stream),
            Row::Rest(id, rest) => self.execute(
                "REPLACE INTO rests VALUES (?, ?, ?, ?)",
                (number(id), number(&rest.stream), ns(rest.from), ns(rest.to)),
            ),
            Row::Field(id, field) => self.execute(
                "INSERT INTO frame_fields VALUES (?, ?, ?, ?)",
                (number(id), &*field.name, field.unit.name(), &*field.title),
            ),
            Row::Frame(stream, frame, values) => self.write_frame(*stream, frame, values),
            Row::Late(stream, at, value) => self.late.write(&self.connection, *stream, *at, *value),
            Row::Marker(marker) => self
                .execute("INSERT INTO markers VALUES (NULL, ?, ?)", (ns(marker.at), &marker.name)),
            Row::Loss(loss) => self.write_loss(loss),
            Row::Note(note) => {
                self.execute("INSERT INTO notes VALUES (NULL, ?, ?)", (ns(note.at), &note.text))?;
                self.execute(
                    "INSERT INTO note_facts VALUES (last_insert_rowid(), ?, ?)",
                    (note.kind.name(), note.pid),
                )
            }
            Row::Census(census) => self.write_census(census),
            Row::Breakdown(stream, breakdown) => self.write_breakdown(number(stream), breakdown),
            Row::Stall(stall) => self.execute(
                "INSERT INTO stalls VALUES (NULL, ?, ?, ?)",
                (ns(stall.at), ns(stall.length), stall.cause.to_string()),
            ),
            Row::StallWatch(watch) => self.execute(
                "INSERT INTO stall_watches VALUES (NULL, ?, ?)",
                (ns(watch.at), ns(watch.threshold)),
            ),
            Row::Raw(event) => self.execute(
                "INSERT INTO raw VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    ns(event.arrived),
                    &*event.channel,
                    event.epoch,
                    event.key,
                    &event.fields,
                    event.policy.as_ref().map(|policy| &*policy.name),
                    event.policy.as_ref().map(|policy| policy.requested),
                ),
            ),
            Row::Watched(id, span) => self.execute(
                "REPLACE INTO watched VALUES (?, ?, ?, ?, ?)",
                (number(id), span.pid, ns(span.from), ns(span.to), ns(span.threshold)),
            ),
            Row::Stack(sample) => self.stacks.write(&self.connection, sample),
            Row::Thread(id, thread) => self.execute(
                "INSERT INTO threads VALUES (?, ?, ?, ?)",
                (number(id), thread.pid, thread.id, &thread.name),
            ),
            Row::Call(id, call) => self.stacks.write_call(&self.connection, number(id), call),
            Row::Profile(sample) => self.profile.write(&self.connection, sample),
            Row::Zone(id, name) => {
                self.execute("INSERT INTO zones VALUES (?, ?)", (number(id), &**name))
            }
            Row::FrameZones(frame) => self.execute(
                "INSERT INTO zone_totals VALUES (NULL, ?, ?)",
                (ns(frame.at), zones::pack(&frame.totals)),
            ),
            Row::ZoneSpan(span) => self.execute(
                "INSERT INTO zone_spans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    number(&span.zone),
                    number(&span.thread),
                    ns(span.from),
                    ns(span.to),
                    to_i64(span.count),
                    ns(span.time),
                    ns(span.usual),
                ),
            ),
            Row::ProcessEnd(end) => {
                let (how, exit_code, signal) = end.exit.parts();
                self.execute(
                    "INSERT INTO process_ends VALUES (NULL, ?, ?, ?, ?, ?)",
                    (ns(end.at), end.pid, how, exit_code, signal),
                )
            }
            Row::Detail(name, value) => self.set_detail(name, value),
            Row::Ending(ending) => self.execute(
                "REPLACE INTO ending VALUES (0, ?, ?, ?)",
                (ending.cause.name(), ending.exit_code, ending.signal),
            ),
        }
    }

    fn write_metric(&self, id: i64, metric: &Metric) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)",
            (id, &*metric.name, metric.unit.name(), metric.scope().name(), metric.min, metric.max),
        )?;
        let part = metric.ledger.as_ref();
        self.execute(
            "INSERT INTO metric_facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                id,
                &*metric.base_name,
                metric.owner.name(),
                metric.pid,
                metric.sampling.name(),
                part.map(|part| part.ledger.prefix),
                part.and_then(|part| part.kind.as_ref()),
                part.map(|part| part.measure.name()),
                metric.publish_rule.name(),
            ),
        )
    }

    fn write_stream(&self, id: i64, stream: &Stream) -> Result<(), StoreError> {
        self.execute(
            "REPLACE INTO streams VALUES (?, ?, ?, ?)",
            (id, &stream.name, stream.timing.name(), stream.budget.map(ns)),
        )?;
        self.execute(
            "REPLACE INTO stream_facts VALUES (?, ?, ?, ?)",
            (id, stream.pid, stream.is_fallback, stream.is_software),
        )?;
        self.execute(
            "REPLACE INTO stream_states VALUES (?, ?, ?)",
            (id, stream.idle_evidence.name(), stream.closed_at.map(ns)),
        )
    }

    fn write_frame(
        &mut self,
        stream: usize,
        frame: &Frame,
        values: &[(usize, f64)],
    ) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                stream as i64,
                ns(frame.at),
                frame.time.map(ns),
                frame.requested.map(ns),
                frame.draw.map(ns),
                frame.displayed,
                frame.warm_up,
            ),
        )?;
        let id = self.connection.last_insert_rowid();
        self.late.note_frame(id, stream, frame.at);
        values.iter().try_for_each(|(field, value)| {
            self.execute(
                "INSERT INTO frame_values VALUES (NULL, ?, ?, ?)",
                (id, *field as i64, value),
            )
        })
    }

    fn write_loss(&self, loss: &Loss) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO dropped VALUES (NULL, ?, ?, ?)",
            (ns(loss.at), to_i64(loss.count), &loss.reason),
        )?;
        let kinds = Vec::from_iter(loss.kinds.iter_names().map(|(name, _)| name.to_lowercase()));
        self.execute(
            "INSERT INTO loss_facts VALUES (last_insert_rowid(), ?, ?, ?)",
            (kinds.join(" "), &loss.stream, loss.since.map(ns)),
        )
    }

    fn write_breakdown(&mut self, stream: i64, frame: &Breakdown) -> Result<(), StoreError> {
        let unless_staged = |value| frame.stages.is_none().then_some(value);
        let ([layout, prepaint, paint], late) =
            (frame.phases.map(ns).map(unless_staged), frame.late.as_ref());
        self.execute(
            "INSERT INTO breakdowns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                stream,
                ns(frame.at),
                ns(frame.drawn),
                ns(frame.waited),
                ns(frame.draw),
                layout,
                prepaint,
                paint,
                ns(frame.present),
                unless_staged(to_i64(frame.invalidations)),
                frame.input_to_present.map(ns),
                late.map(|(by, _)| ns(*by)),
                late.map(|(_, cause)| cause.to_string()),
            ),
        )?;
        let id = self.connection.last_insert_rowid();
        if let Some(stages) = frame.stages {
            let row = rusqlite::params_from_iter([id].into_iter().chain(stages.map(ns)));
            self.execute("INSERT INTO stages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        }
        frame.views.iter().try_for_each(|view| {
            self.execute(
                "INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (id, &view.name, ns(view.own), view.phase.name(), ns(view.began), ns(view.length)),
            )
        })
    }

    fn write_census(&mut self, census: &Census) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO censuses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                ns(census.at),
                &census.ledger,
                census.subject,
                census.occasion.name(),
                &census.marker,
                to_i64(census.count),
                to_i64(census.bytes),
            ),
        )?;
        let id = self.connection.last_insert_rowid();
        census.groups.iter().try_for_each(|group| {
            self.execute(
                "INSERT INTO census_groups VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (
                    id,
                    &group.kind,
                    &group.label,
                    &group.site,
                    to_i64(group.count),
                    to_i64(group.bytes),
                ),
            )
        })
    }
}

fn to_i64(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
