// What the name of a column's type tells.

export const isWhole = (type) => /^[iu]\d+$/.test(type);
export const isFractional = (type) => /^(f\d+$|decimal)/.test(type);
export const isNumeric = (type) => isWhole(type) || isFractional(type);
export const isNested = (type) => /^(list|array|struct)\b/.test(type);

export const typeNote = ({ type, is_key }) => (is_key ? `${type} · key` : type);
