// Numbers and times for people. The server sends an integer past 2^53 as a string, which BigInt keeps exact.

const UNKNOWN = "–";

export const count = (number) => (number === null ? UNKNOWN : BigInt(number).toLocaleString("en-US"));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const compact = (number) => number.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 2 });
export const fileName = (location) => location.slice(location.lastIndexOf("/") + 1);

export function bytes(number) {
  if (number === null) return UNKNOWN;
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let size = Number(number);
  while (size >= 1024 && units.length > 1) {
    size /= 1024;
    units.shift();
  }
  return `${Number(size.toFixed(1))} ${units[0]}`;
}

/** The server's times are all in UTC. */
export const moment = (time) => `${time.replace("T", " ").replace(/\.\d+\+00:00$/, "")} UTC`;

export function age(time, now) {
  const seconds = Math.floor((Date.parse(now) - Date.parse(time)) / 1000);
  if (Number.isNaN(seconds)) return UNKNOWN;
  const size = Math.abs(seconds);
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
    [1, "second"],
  ];
  const unit = units.find(([length]) => size >= length);
  if (!unit) return "just now";
  return `${plural(Math.floor(size / unit[0]), unit[1])} ${seconds < 0 ? "ahead" : "ago"}`;
}
