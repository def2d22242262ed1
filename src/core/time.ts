export const DAY_MS = 24 * 60 * 60 * 1000;

export function unixNow(): number {
  return Math.floor(Date.now() / 1000);
}
