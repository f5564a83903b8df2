import { listing } from "../state/listing";

/** Goes wherever saved settings show, to say why they do not. */
export function SettingsProblem() {
  const problem = listing.value?.settings.problem;
  return problem ? <p class="strip warning">Saved settings are not shown: {problem}.</p> : null;
}
