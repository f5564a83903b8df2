// Queries are saved with the other settings.
import { computed } from "@preact/signals";
import { listing, save } from "../../state/listing";

export interface NamedQuery {
  name: string;
  sql: string;
}

export const savedQueries = computed((): NamedQuery[] =>
  (listing.value?.settings.queries ?? []).map(([name, sql]) => ({ name, sql })),
);

export async function saveQuery({ name, sql }: NamedQuery): Promise<void> {
  await save(`replacing ${name}`, ["queries", name, sql]);
}

export async function removeQuery(name: string): Promise<void> {
  await save(`removing ${name}`, ["queries", name, ""]);
}
