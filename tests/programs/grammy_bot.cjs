// A grammY echo bot with a button and files. It knows nothing of Threadline or of threads.
const { Bot, InlineKeyboard, InputFile } = require("grammy");

const { TOKEN, BASE_URL } = process.env;
const bot = new Bot(TOKEN, { client: { apiRoot: BASE_URL } });

bot.command("menu", (ctx) => ctx.api.sendMessage(ctx.chat.id, "Ready?", { reply_markup: new InlineKeyboard().text("Go", "go") }));
bot.on("callback_query:data", async (ctx) => {
  await ctx.answerCallbackQuery("grammy");
  await ctx.editMessageText(`grammy: tapped ${ctx.callbackQuery.data}`);
});
bot.on("message:document", async (ctx) => {
  const { file_path } = await ctx.getFile();
  const content = await (await fetch(`${BASE_URL}/file/bot${TOKEN}/${file_path}`)).text();
  await ctx.replyWithDocument(new InputFile(Buffer.from(content.toUpperCase()), "loud.txt"));
});
bot.on("message:text", (ctx) => ctx.reply(`grammy: ${ctx.message.text}`));
bot.start();
