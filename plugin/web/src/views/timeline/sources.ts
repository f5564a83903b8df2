import { apiUrl, getJson, request } from "../../api/client";
import type { Samples } from "../../api/types";
import { sum } from "../../lib/numbers";
import { type Band, decodeTile, MAX_BANDS } from "./tile";
import type { TileSource } from "./tile-cache";

export function bandSource(run: string, kinds: string[]): TileSource<Band> {
  return {
    partsPerRequest: MAX_BANDS,
    async load(tile, bands, signal) {
      const response = await request(apiUrl("tile", { run, ...tile, bands: bands.join(",") }), signal);
      return decodeTile(await response.arrayBuffer(), tile, bands.length, kinds);
    },
    weigh: (band) => 1 + sum(band, (marks) => marks?.length ?? 0),
  };
}

export function sampleSource(run: string): TileSource<Samples> {
  return {
    partsPerRequest: 1,
    async load(tile, [row], signal) {
      const samples = await getJson<Samples>(apiUrl("samples", { run, ...tile, row }), signal);
      for (const point of samples.points) point[0] = Number(point[0]);
      return [samples];
    },
    weigh: (samples) => 1 + samples.points.length,
  };
}
