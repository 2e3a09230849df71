// What the charts and the cards' lines both need of a history reply.

const FEWEST_POINTS = 5;

/**
 * Drops the time before the first reading, so that a new agent's first seconds fill the width.
 * @param {HistoryReply} reply
 * @returns {HistoryReply}
 */
export function sinceFirstReading(reply) {
  const trimmed = structuredClone(reply);
  const all = trimmed.gpus
    .flatMap((gpu) => [gpu, ...(gpu.instances ?? [])])
    .flatMap(({ readings }) => Object.values(readings))
    .flatMap((points) => (points ? [points.min, points.mean, points.max] : []));
  const firsts = all.map((values) => values.findIndex((value) => value != null));
  const skipped = all.length ? Math.max(0, Math.min(reply.points - FEWEST_POINTS, ...firsts)) : 0;
  for (const values of all) values.splice(0, skipped);
  return { ...trimmed, from: reply.from + skipped * reply.step, points: reply.points - skipped };
}
