
// The browser of hits and misses; browser.c describes its data. Text only ever enters as text nodes.
"use strict";

const HIT_DEPTH = 5;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function choice(label, options) {
  const select = element("select", "", ...options.map(([value, text]) => new Option(text, value)));
  return [element("label", "", label, select), select];
}

function firstRank(ranks) {
  return ranks ? Math.min(...ranks) : Infinity;
}

function badge(rank, good) {
  return element("span", good ? "badge hit" : "badge miss", String(rank));
}

// A block's text starts at its first token, so only its later lines have the file's indentation.
function unindent(text) {
  const indent = text.match(/\n([ \t]+)(end\w*|\);)$/)?.[1] ?? "";
  return text.replaceAll(`\n${indent}`, "\n");
}

function blockView(data, request, index, rank, isAnswer, open) {
  const [file, line, kind, text] = request.blocks[index];
  const mark = !isAnswer ? "did not change" : rank <= HIT_DEPTH ? "changed" : "changed, missed";
  const view = element("details", "block",
    element("summary", "",
      isAnswer ? badge(rank, rank <= HIT_DEPTH) : element("span", "badge", String(rank)),
      element("code", "", `${file}:${line}`), element("small", "", `${kind}, ${mark}`)),
    element("pre", "", unindent(data.texts[text])));
  view.open = open;
  return view;
}

function requestView(data, request, model) {
  const ranks = model.ranks.model;
  const rankers = Object.entries(model.ranks).map(([name, list]) =>
    element("span", "chip", name, badge(firstRank(list), firstRank(list) <= HIT_DEPTH)));
  const facts = [request.id, model.split, `${request.answers.length} of ${request.candidates} blocks changed`];
  if (model.router) {
    facts.push(["text", "local", "GLIDE"].map((view, i) => `${view} ${Number(model.router[i]).toFixed(2)}`).join(", "));
  }
  const top = model.top.map((index, i) =>
    blockView(data, request, index, i + 1, request.answers.includes(index), i === 0));
  const rest = request.answers.map((index, i) => [index, ranks[i]])
    .filter(([index]) => !model.top.includes(index))
    .sort((a, b) => a[1] - b[1])
    .map(([index, rank], i) => blockView(data, request, index, rank, true, i === 0));
  return [
    element("pre", "request", request.text),
    element("p", "facts", facts.join(" · ")),
    element("h3", "", "The rank of the first answer"), element("div", "chips", ...rankers),
    ...(top.length ? [element("h3", "", "The model's first blocks"), ...top] : []),
    ...(rest.length ? [element("h3", "", top.length ? "The other answers" : "The answers"), ...rest] : []),
  ];
}

function startBrowser(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const distinct = (values) => [...new Set(values)].sort().map((value) => [value, value]);
  const splits = data.requests.flatMap((request) => request.models.filter(Boolean).map((model) => model.split));
  const [modelLabel, model] = choice("Model", data.models.map((name, i) => [i, name]));
  const [splitLabel, split] = choice("Split", [["", "all"], ...distinct(splits)]);
  const [ipLabel, ip] = choice("IP", [["", "all"], ...distinct(data.requests.map((request) => request.ip))]);
  const [outcomeLabel, outcome] = choice("Show", [
    ["", "all"], ["hit", `hits in the first ${HIT_DEPTH}`], ["miss", "misses"], ["behind", "where BM25 did better"]]);
  const [orderLabel, order] = choice("Order", [[0, "newest first"], [1, "best first"], [-1, "worst first"]]);
  const search = element("input", "");
  search.type = "search";
  const controls = element("div", "controls", modelLabel, splitLabel, ipLabel, outcomeLabel, orderLabel,
    element("label", "", "Words", search));
  const count = element("p", "facts");
  const list = element("div", "list");
  const detail = element("div", "detail");
  root.append(controls, count, element("div", "panes", list, detail));

  const rankOf = (request, ranker = "model") => firstRank(request.models[model.value].ranks[ranker]);
  const outcomes = {
    "": () => true,
    hit: (request) => rankOf(request) <= HIT_DEPTH,
    miss: (request) => rankOf(request) > HIT_DEPTH,
    behind: (request) => rankOf(request, "bm25") < rankOf(request),
  };

  function passes(request) {
    const ranked = request.models[model.value];
    const text = `${request.id} ${request.text}`.toLowerCase();
    return ranked && ranked.ranks.model && (!split.value || ranked.split === split.value) &&
      (!ip.value || request.ip === ip.value) && outcomes[outcome.value](request) &&
      search.value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
  }

  let chosen = null;
  function listEntry(request) {
    const entry = element("button", "", badge(rankOf(request), rankOf(request) <= HIT_DEPTH),
      element("span", "subject", request.text.split("\n")[0]));
    entry.onclick = () => {
      chosen = request;
      list.querySelector(".chosen")?.classList.remove("chosen");
      entry.classList.add("chosen");
      detail.replaceChildren(...requestView(data, request, request.models[model.value]));
    };
    return entry;
  }

  function refresh() {
    const shown = data.requests.filter(passes).sort((a, b) => order.value * (rankOf(a) - rankOf(b)));
    count.textContent = `Requests: ${shown.length}. With an answer in the first ${HIT_DEPTH}: ` +
      `${shown.filter(outcomes.hit).length}.`;
    list.replaceChildren(...shown.map(listEntry));
    detail.replaceChildren();
    list.children[Math.max(shown.indexOf(chosen), 0)]?.click();
  }
  controls.oninput = refresh;
  refresh();
}

document.querySelectorAll(".browser").forEach(startBrowser);
