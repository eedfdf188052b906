// The page as a file, which holds its advice.
const data = await pageData();
if (data.review) showReview(data.review);
else showAdvice(data.advice, data.position);
