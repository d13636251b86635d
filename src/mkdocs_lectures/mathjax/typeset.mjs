// Typesets pages for typeset.py: one line of JSON in, one line out, per page.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import MathJax from "npm:mathjax@4.1.3";

// Standard output carries the answers, so nothing else may print there.
const answer = console.log;
console.log = console.warn = console.error;

const EXTRA = ["boldsymbol", "braket", "cancel", "color", "mathtools"];
await MathJax.init({
  loader: {
    load: ["input/tex", "output/chtml", ...EXTRA.map((name) => `[tex]/${name}`)],
  },
  tex: {
    // With `noundefined`, an unknown command would be red text and no error.
    packages: { "[+]": EXTRA, "[-]": ["noundefined"] },
    tags: "ams",
    formatError(_jax, error) {
      throw error;
    },
  },
  chtml: { fontURL: "FONTS", matchFontHeight: false },
});

const { adaptor, output } = MathJax.startup;
const { mathjax } = MathJax._.mathjax;
const { TeX } = MathJax._.input.tex_ts;
const { STATE } = MathJax._.core.MathItem;
const { SerializedMmlVisitor } = MathJax._.core.MmlTree.SerializedMmlVisitor;
const serializer = new SerializedMmlVisitor();

const SCRIPTS = {
  msup: ["0123456789+−in⊤T", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁱⁿᵀᵀ"],
  msub: ["0123456789ijkn", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₙ"],
};

/** A formula as Unicode text, for titles, contents and search. */
function plain(node) {
  if (node.kind === "text") return node.getText().replace(/[\u2061-\u2064]/g, "");
  const parts = node.childNodes.map((child) => (child ? plain(child) : ""));
  const script = (kind, text = "") => {
    const [from, to] = SCRIPTS[kind];
    return text.replace(/./gu, (letter) => to[from.indexOf(letter)] ?? letter);
  };
  if (node.kind in SCRIPTS && parts.length === 2) return parts[0] + script(node.kind, parts[1]);
  if (node.isKind("msubsup") || node.kind in SCRIPTS) {
    return parts[0] + script("msub", parts[1]) + script("msup", parts[2]);
  }
  if (node.kind === "mfrac") {
    return parts.map((part) => (part.length > 2 ? `(${part})` : part)).join("/");
  }
  if (node.kind === "msqrt") return `√(${parts.join("")})`;
  if (node.kind === "mover" && parts[1] === "^") return `${parts[0]}\u0302`;
  return parts.join(["mtable", "mtr", "mlabeledtr"].includes(node.kind) ? " " : "");
}

function draw(item, page) {
  item.root.walkTree((node) => {
    node.attributes?.unset("data-latex");
    node.attributes?.unset("data-latex-item");
  });
  const mathml = serializer.visitTree(item.root).replace(/\n *| (id|xmlns)="[^"]*"/g, "");
  const text = plain(item.root);
  const container = output.typeset(item, page);
  for (const child of adaptor.childNodes(container)) {
    adaptor.setAttribute(child, "aria-hidden", "true");
  }
  const html = adaptor.outerHTML(container)
    .replaceAll("<a ", '<a tabindex="-1" ')
    .replace(/<\/mjx-container>$/, (end) => `<mjx-assistive-mml>${mathml}</mjx-assistive-mml>${end}`);
  return { html, text };
}

function typeset({ formulas, macros }) {
  // Macros, labels and glyph styles would otherwise leak from page to page.
  const tex = new TeX({ ...MathJax.config.tex, macros });
  output.clearCache();
  const page = mathjax.document("", { InputJax: tex, OutputJax: output });
  const results = [];
  const attempt = (index, step) => {
    if (results[index]) return;
    try {
      step();
    } catch (error) {
      if (error.retry) throw error; // MathJax must load a font or an extension first
      results[index] = { error: error.message };
    }
  };
  const items = formulas.map(([source, display]) => {
    const item = new page.options.MathItem(source, tex, display);
    item.setMetrics(16, 8, 1e6, 1);
    return item;
  });
  items.forEach((item, index) => attempt(index, () => item.compile(page)));
  items.forEach((item, index) =>
    attempt(index, () => {
      // A reference to a later equation resolves only on a second pass.
      if (item.inputData.recompile) {
        const { recompile } = item.inputData;
        item.state(STATE.FINDMATH);
        item.inputData.recompile = recompile;
        item.compile(page);
        for (const [, label] of item.math.matchAll(/\\(?:eq)?ref\s*\{([^}]*)\}/g)) {
          if (!tex.parseOptions.tags.allLabels[label.trim()]) {
            throw new Error(`no equation on this page has \\label{${label}}`);
          }
        }
      }
      results[index] = draw(item, page);
    })
  );
  return { formulas: results, css: adaptor.cssText(output.styleSheet(page)) };
}

const font = createRequire(import.meta.resolve("npm:mathjax@4.1.3"));
answer(JSON.stringify({ font: font.resolve("@mathjax/mathjax-newcm-font/chtml.js") }));
for await (const line of createInterface({ input: process.stdin })) {
  answer(JSON.stringify(await mathjax.handleRetriesFor(() => typeset(JSON.parse(line)))));
}
