import type { NamedQuery } from "./saved";

export const EXAMPLES: [NamedQuery, ...NamedQuery[]] = [
  {
    name: "Longest events",
    sql: "SELECT name, kind, step, start_ps, duration_ps\nFROM events\nWHERE kind != 'step'\nORDER BY duration_ps DESC\nLIMIT 100",
  },
  {
    name: "Self time by name",
    sql: "SELECT name, count(*) AS count, sum(self_ps) AS self_ps\nFROM events\nGROUP BY name\nORDER BY self_ps DESC\nLIMIT 100",
  },
  {
    name: "Slowest steps",
    sql: "SELECT host, step, start_ps, duration_us, compute_us, input_us, host_us\nFROM steps\nORDER BY duration_us DESC\nLIMIT 20",
  },
  {
    name: "Time by thread or stream",
    sql: "SELECT t.host, t.name AS track, count(*) AS count, sum(e.self_ps) AS self_ps\nFROM tracks t JOIN events e ON e.track_id = t.id\nGROUP BY t.id\nORDER BY self_ps DESC",
  },
  {
    name: "Arguments of the longest op",
    sql: "SELECT key, value\nFROM args\nWHERE event_id = (SELECT id FROM events WHERE kind = 'compute' ORDER BY duration_ps DESC)",
  },
  {
    name: "Counters' peaks",
    sql: "SELECT name AS counter, max(value) AS peak, time_ps\nFROM counters\nGROUP BY track_id, name",
  },
];
