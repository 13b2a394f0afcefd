// Colours one line of code. Hues keep the meaning that they have in the nest.

import type { ComponentChild } from "preact";
import type { Code } from "../protocol";
import { meaningOf } from "./parts";

/** Unrolled expressions run to many thousand characters; nobody scrolls that far. */
const COLOURED_CHARACTERS = 600;

const words = (text: string) => new Set(text.split(" "));
const KEYWORDS: Record<Code["language"], Set<string>> = {
  python: words("and as assert class def elif else for from if import in not or return while with"),
  c: words("const else extern for if kernel return struct using void while __global__ __kernel"),
  wgsl: words("const else fn for if let loop return struct var while"),
  llvm: words("br call declare define getelementptr load phi ret store"),
};
const COMMENT = { python: "#", c: "//", wgsl: "//", llvm: ";" };
const SCOPE = /^("(shared|local|warp|wmma)[\w.]*"|__shared__|__local|threadgroup|workgroup)$/;
const BUILT_IN: Record<string, string> = { get_group_id: "block", get_local_id: "thread" };
const TOKEN =
  /"(?:[^"\\]|\\.)*"|\d[\w.]*|(?:[TIR]s?\.)?[\p{L}_][\p{L}\d_]*(?:\.[xyz]\b)?|\/\/|[#;]/gu;

function classOf(token: string, language: Code["language"]): string | undefined {
  if (KEYWORDS[language].has(token)) return "keyword";
  if (SCOPE.test(token)) return "scope";
  if (/^[TIR]s?\./.test(token)) return "call";
  if (Object.hasOwn(BUILT_IN, token)) return BUILT_IN[token];
  return meaningOf(token.replace('"', "")) ?? (token.startsWith('"') ? "string" : undefined);
}

export function highlight(text: string, language: Code["language"]): ComponentChild[] {
  const pieces: ComponentChild[] = [];
  let done = 0;
  for (const { 0: token, index } of text.slice(0, COLOURED_CHARACTERS).matchAll(TOKEN)) {
    const comment = token === COMMENT[language];
    const meaning = comment ? "comment" : classOf(token, language);
    if (!meaning) continue;
    const end = comment ? text.length : index + token.length;
    pieces.push(
      text.slice(done, index),
      <span data-meaning={meaning}>{text.slice(index, end)}</span>,
    );
    done = end;
    if (comment) break;
  }
  return [...pieces, text.slice(done)];
}
