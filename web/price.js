// A price as people type it: "2.5", "$2.50", "2,50 €" or "CHF 3/h".
import { number } from "./format.js";

/** @typedef {{amount: number, format: (money: number) => string}} Price */

const CURRENCY = String.raw`(\p{L}{0,3}\p{Sc}|\p{L}{1,3})?`;
const PRICE = new RegExp(
  String.raw`^${CURRENCY}\s*(\d{0,9}[.,]?\d{1,6})[.,]?\s*${CURRENCY}\s*(?:/\s*(?:h|hr|hour))?$`,
  "iu",
);

/**
 * @param {string} text
 * @returns {Price | string | undefined} a string says what is wrong; undefined is for no price at all
 */
export function parsePrice(text) {
  if (!text) return undefined;
  const [, before = "", digits, after = ""] = PRICE.exec(text) ?? [];
  if (!digits) return `“${text}” is not a price. Write one such as 2.50, $2.50 or 2,50 €.`;
  if (/^[1-9]\d{0,2},\d{3}$/.test(digits))
    return `“${text}” can be read in two ways. Write ${digits.replace(",", "")} or ${digits.replace(",", ".")}.`;
  const prefix = /\p{L}$/u.test(before) ? `${before} ` : before;
  return {
    amount: Number(digits.replace(",", ".")),
    format: (money) => prefix + number(money, money < 1000 ? 2 : 0) + (after && ` ${after}`),
  };
}
